# A compiler for aarch64 and an emulator, both for an x86-64 machine. `make ARCH=aarch64` creates it in .env-cross/.
name: assay-cross
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=14.3
  - sysroot_linux-aarch64=2.34
  - qemu-execve-aarch64=10.1
