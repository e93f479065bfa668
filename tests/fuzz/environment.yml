# Clang, for its sanitizers and libFuzzer. `make sanitize` and `make fuzz` create it in .env-clang/.
name: assay-clang
channels:
  - conda-forge
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - llvm-tools=22.1
