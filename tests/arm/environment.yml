# A cross-compiler and an emulator. `make arm` creates it in .env-arm/.
name: assay-arm
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=14.3
  - qemu-execve-aarch64=10.2
