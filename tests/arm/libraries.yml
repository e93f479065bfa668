# Built for linux-aarch64. `make arm` creates it in .env-arm-libraries/.
name: assay-arm-libraries
channels:
  - conda-forge
dependencies:
  - libhwy=1.3
