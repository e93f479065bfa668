# Highway's library for linux-aarch64, which only tells which instruction sets there are. The kernels come from the
# headers that environment.yml pins. `make arm` creates it in .env-arm-libraries/.
name: assay-arm-libraries
channels:
  - conda-forge
dependencies:
  - libhwy=1.3
