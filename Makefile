# make          compile; the program is build/bin/assay
# make demo     build an engine from the embedded model, run it, time it, and refuse a broken model
# make python   compile the Python package too, into build/python/
# make torch    and create .env-torch/, a Python with Assay and PyTorch, which `assay export` then uses
# make test     run all tests
# make test-quick  run all but the slow tests, in under 2 minutes and without PyTorch
# make sanitize  run the C++ tests, and the server's, under ASan and UBSan, then under TSan
# make fuzz     fuzz each reader of files, or READERS="onnx recipe", for FUZZ_SECONDS=60
# make random-graphs  build GRAPHS=5000 random graphs, and compare their answers with PyTorch's
# make trained-obb  train small oriented-box models on drawn shapes, and compare with Ultralytics
# make arm      cross-compile everything for aarch64, and test it under qemu
# make lint     check all code, or FILES="src/base apps/cli/main.cc"; `make format` rewrites it
# make bench    time the workloads beside the peers; with WORKLOADS="unet classifier", THREADS=1 or BATCH=8
#               with trained models and pictures in DATA, INT8, a folder's rate and the server's too
# make package  pack a wheel into build/dist/
# make dist     pack the program and its libraries into build/dist/
#               with ARCH=aarch64, either is cross-compiled for a Jetson or a Raspberry Pi
# make cuda-check  run the cuda module and the real cuDNN for an H100, a T4 and an Orin; it needs no GPU
# make gpu-check  pack build/gpu-check/, which checks and times a back end on a machine with a GPU
# make onnxruntime-gpu-check  install the onnxruntime-gpu wheel into build/, and load it as far as it goes without a GPU
# make clean    remove build/, and keep the environment
#
# The first run creates the environment in .env/. Only make and python3 need to be installed.

# Only the command line sets it: other tools export a variable of this name, with other values.
ARCH := $(shell uname -m)
WORKLOADS ?= unet unet_bilinear classifier yolo11n resnet50 mobilenet_v3 actpred efficientnet_b0 convnext_t swin_t \
  vit_b16 dinov2_s yolo11n_seg yolo26n rtdetr_l chunking_policy recurrent_policy
FUZZ_SECONDS ?= 60
GRAPHS ?= 5000
THREADS ?= 2
BATCH ?= 1
WHEELS ?= build/dist
# JetPack 6 has Python 3.10.
PYTHON_MINOR ?= $(if $(filter build,$(BUILD)),$(shell python3 -c "import sys; print(max(sys.version_info.minor, 10))"),10)
DATA ?= $(wildcard ../shared/data)

# gpu-check carries the small workloads whole, and the large ones without their weights.
CARRIED := actpred actpred_npu yolo11n
HOLLOW := classifier classifier_fp16 unet unet_bilinear resnet50 mobilenet_v3

BUILD := build
PRESET := release
ENVIRONMENTS := .env/.ready .env-headers/.ready
ifeq ($(shell uname -m)-$(ARCH),aarch64-aarch64)
  PRESET := aarch64
  ENVIRONMENTS += .env-aarch64/.ready
else ifeq ($(shell uname -m)-$(ARCH),x86_64-aarch64)
  BUILD := build/aarch64
  ifneq ($(filter-out program all dist package,$(MAKECMDGOALS)),)
    $(error ARCH=aarch64 goes with program, all, dist or package. `make arm` tests for aarch64)
  endif
else ifneq ($(shell uname -m)-$(ARCH),x86_64-x86_64)
  $(error Assay cannot be compiled for ARCH=$(ARCH) on $(shell uname -m): it is for x86_64 and aarch64, and cross-compiles only to aarch64)
endif

BIN := $(CURDIR)/.env/bin
PYTHON := $(BIN)/python -s
TORCH := $(CURDIR)/.env-torch/bin/python -s
SERVING := PATH="$(CURDIR)/.env-serving/bin:$$PATH" PYTHONPATH=$(CURDIR)/build/python python -s
PEERS := PYTHONPATH=$(CURDIR)/build/python $(CURDIR)/.env-bench/bin/python -s -W ignore
YOLO := YOLO_AUTOINSTALL=false YOLO_OFFLINE=true YOLO_CONFIG_DIR=$(CURDIR)/.env-torch
# The tests that need only .env/.
MAIN_TESTS := --ignore tests/arm --ignore tests/export --ignore tests/serving
HTTP_TESTS := tests/serving/test_protocol.py tests/serving/test_load.py
NETWORKS := bench/networks.py examples/unet/unet.py examples/actpred/policy.py
WITH_NETWORKS := PYTHONPATH=$(CURDIR)/examples/unet:$(CURDIR)/examples/actpred

# An active conda or virtual environment sets these to its own compilers, headers and libraries.
unexport CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS AR CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
unexport CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE PKG_CONFIG_PATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME
unexport CONDA_PREFIX CONDA_BUILD_SYSROOT CONDA_SUBDIR

export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/fuzz/leaks.txt:print_suppressions=0
export UBSAN_OPTIONS := print_stacktrace=1
# It cannot see how ONNX Runtime's own threads wait for each other.
export TSAN_OPTIONS := ignore_noninstrumented_modules=1

.PHONY: all program python torch demo test test-quick sanitize fuzz arm lint format bench package dist clean always
.PHONY: trained-obb random-graphs cuda-check gpu-check onnxruntime-gpu-check
.DELETE_ON_ERROR:
# Ninja already uses every core, and two of it must not share a build folder.
.NOTPARALLEL:

program: $(BUILD)/.configured
	@$(BIN)/cmake --build $(BUILD) --target assay_program

all: $(BUILD)/.configured
	@$(BIN)/cmake --build $(BUILD)

python: build/.configured
	@$(BIN)/cmake --build build --target assay_program assay_python
	@echo $(CURDIR)/build/python > .env/lib/python3.12/site-packages/assay.pth

torch: python .env-torch/.ready
	@echo $(CURDIR)/build/python > .env-torch/lib/python3.12/site-packages/assay.pth

test: all torch .env-serving/.ready
	$(BIN)/ctest --test-dir build --output-on-failure --no-tests=error --parallel 2
	$(PYTHON) -m pytest $(MAIN_TESTS) --numprocesses 2 --dist loadfile
	OMP_NUM_THREADS=1 $(TORCH) -m pytest tests/export --numprocesses 2 --dist worksteal
	$(SERVING) -m pytest tests/serving --numprocesses 2 --dist loadfile

test-quick: all python
	$(BIN)/ctest --test-dir build --output-on-failure --no-tests=error --parallel 2
	$(PYTHON) -m pytest $(MAIN_TESTS) -m 'not slow' --numprocesses 2 --dist loadfile
	$(PYTHON) -m pytest $(HTTP_TESTS) -m 'not slow' --numprocesses 2 --dist loadfile

sanitize: sanitize-address sanitize-thread

sanitize-%: build/%/.configured .env-serving/.ready
	@$(BIN)/cmake --build build/$*
	$(BIN)/ctest --test-dir build/$* --output-on-failure --no-tests=error --parallel 2
	ASSAY_PROGRAM=build/$*/bin/assay $(SERVING) -m pytest $(HTTP_TESTS) tests/serving/test_triton_client.py -k 'not coco'

fuzz: build/address/.configured
	@$(BIN)/cmake --build build/address --target fuzzer
	$(PYTHON) tests/fuzz/run.py build/address/bin/fuzzer $(FUZZ_SECONDS) $(READERS)

random-graphs: torch
	ASSAY_RANDOM_GRAPHS=$(GRAPHS) OMP_NUM_THREADS=1 $(TORCH) -m pytest tests/export/test_random_graphs.py --numprocesses 2

trained-obb: torch
	$(TORCH) -m pytest tests/export/slow_trained_obb.py -s

# The cores are those of a Raspberry Pi 4 and 5.
arm: .env-aarch64-python/.ready
	@$(MAKE) --no-print-directory all dist package ARCH=aarch64 WHEELS=build/dist
	QEMU_CPU=cortex-a72 $(BIN)/ctest --test-dir build/aarch64 --output-on-failure --no-tests=error --parallel 2
	QEMU_CPU=cortex-a76 $(BIN)/ctest --test-dir build/aarch64 --output-on-failure --no-tests=error --parallel 2
	$(PYTHON) -m pytest tests/arm --numprocesses 2

demo: build/.configured
	@$(BIN)/cmake --build build --target assay_cli
	build/bin/assay build examples/demo/shapes.onnx --recipe examples/demo/recipe.toml -o build/demo/shapes.assay
	build/bin/assay run build/demo/shapes.assay examples/demo/pictures -o build/demo
	build/bin/assay bench build/demo/shapes.assay --compare --threads $(THREADS)
	@echo
	@echo "The same model with its first layer's weights lost, which the gate must refuse:"
	@$(PYTHON) examples/demo/break_model.py examples/demo/shapes.onnx build/demo/broken.onnx
	build/bin/assay build build/demo/broken.onnx --recipe examples/demo/recipe.toml -o build/demo/broken.assay; test $$? = 1
	@echo
	@echo "Open build/demo/shapes1_overlay.jpg to see what the engine found."
	@echo "The demo runs on the CPU. Run make to compile the back ends for GPUs and NPUs too."

bench: torch .env-bench/.ready $(WORKLOADS:%=build/workloads/%.onnx)
	@$(BIN)/cmake --build build --target assay_peak
	$(PEERS) bench/compare.py $(filter %.onnx,$^) --programs build/bin --engines build/engines \
	  --threads $(THREADS) --batch $(BATCH) --chart build/speed.svg
ifneq ($(DATA),)
	$(YOLO) $(TORCH) bench/folder_rate.py build/bin/assay $(DATA)/models/yolo11n.onnx $(DATA)/coco/images --size 480
	for model in yolo11n_seg_dynint8 yolo11n_pose_qdq; do \
	  $(PYTHON) bench/restore_float.py $(DATA)/models/$$model.onnx build/workloads/restored.onnx && \
	  $(YOLO) $(TORCH) bench/folder_rate.py build/bin/assay build/workloads/restored.onnx $(DATA)/coco_instances/images || exit; done
	$(PEERS) bench/policy_step.py $(DATA)/policies/go1_mlp/policy.onnx build/workloads/recurrent_policy.onnx
	$(PYTHON) bench/serve.py build/bin/assay $(DATA)/models/yolo11n.onnx $(DATA)/coco/images
	$(PEERS) bench/int8.py build/bin/assay $(DATA)/models/yolo11n.onnx $(DATA)/coco --size 480
	$(PEERS) bench/int8.py build/bin/assay $(DATA)/models/mobilenetv2.onnx $(DATA)/imagenet --recipe imagenet
	for source in timm:resnet50.a1_in1k hf:google/vit-base-patch16-224; do \
	  build/bin/assay export $$source -o build/workloads/trained.onnx --python .env-torch/bin/python --opset 17 && \
	  $(PEERS) bench/int8.py build/bin/assay build/workloads/trained.onnx $(DATA)/imagenet || exit; done
	for model in mobilenetv2_qdq yolo11n_pose_qdq yunet_qlinear yolo11n_seg_dynint8; do \
	  $(PEERS) bench/int8.py build/bin/assay $(DATA)/models/$$model.onnx || exit; done
endif

package: $(BUILD)/.configured
	@$(BIN)/cmake --build $(BUILD) --target assay_program assay_python
	@$(PYTHON) tools/package.py $(BUILD) "$(WHEELS)" --minor $(PYTHON_MINOR)

dist: program
	@$(PYTHON) tools/dist.py $(BUILD) build/dist

cuda-check: all $(addprefix build/workloads/,$(if $(DATA),,yolo11n.onnx) classifier.onnx unet.onnx)
	@PYTHONPATH=tests/cli $(PYTHON) tests/backends/cuda/cuda_check.py build/bin/assay --layers build/cuda-check.tsv \
	  $(if $(DATA),--gate $(DATA)/models/yolo11n.onnx $(DATA)/models/yolo11n.onnx) $(filter %.onnx,$^)

gpu-check: all $(CARRIED:%=build/workloads/%.onnx) $(HOLLOW:%=build/hollow/%.onnx)
	@$(PYTHON) tools/pack_gpu_check.py build build/gpu-check $(filter %.onnx,$^)

onnxruntime-gpu-check: python build/onnxruntime-gpu/.ready
	@$(BIN)/cmake --build build --target stand_in_onnxruntime_gpu
	ASSAY_ONNXRUNTIME_GPU=$(CURDIR)/build/onnxruntime-gpu $(PYTHON) -m pytest tests/cli/test_onnxruntime_gpu_wheel.py

build/onnxruntime-gpu/.ready: .env/.ready
	$(PYTHON) -m pip install --quiet --no-user --root-user-action=ignore --upgrade --target $(@D) 'onnxruntime-gpu[cuda,cudnn]==1.32.0'
	@touch $@

lint: .env/.linters build/.configured
	@$(BIN)/cmake --build build --target build.ninja
	@$(PYTHON) tools/lint.py $(FILES)

format: .env/.linters
	@$(PYTHON) tools/lint.py --format $(FILES)

clean:
	rm -rf build

# The script touches its stamp only when the pins have changed, or the checkout has moved.
.env/.ready .env-cross/.ready .env-clang/.ready .env-bench/.ready .env-serving/.ready .env-torch/.ready: always
	@python3 tools/environment.py $(filter %.yml,$^) $(@D)
.env/.ready: environment.yml
.env-cross/.ready: environments/cross.yml
.env-clang/.ready: tests/fuzz/environment.yml
.env-bench/.ready: bench/environment.yml
.env-serving/.ready: tests/serving/environment.yml
.env-torch/.ready: python/environment.yml

.env-headers/.ready: always
	@CONDA_SUBDIR=linux-64 python3 tools/environment.py environments/headers.yml $(@D)

.env-aarch64/.ready .env-aarch64-python/.ready: always | .env/.ready
	@CONDA_SUBDIR=linux-aarch64 python3 tools/environment.py $(filter %.yml,$^) $(@D)
.env-aarch64/.ready: environments/aarch64.yml
.env-aarch64-python/.ready: tests/arm/environment.yml

.env/.linters: .env/.ready pyproject.toml
	$(PYTHON) -m pip install --quiet --no-user --root-user-action=ignore --group lint
	@touch $@

# Packages keep their own, older, file times, so Ninja cannot see that a header was replaced.
build/.configured: $(ENVIRONMENTS) CMakePresets.json
	$(BIN)/cmake --preset $(PRESET) --fresh --log-level=WARNING
	@$(BIN)/cmake --build build --target clean >/dev/null
	@touch $@

build/aarch64/.configured: $(ENVIRONMENTS) .env-aarch64/.ready .env-cross/.ready CMakePresets.json cmake/aarch64.cmake
	$(BIN)/cmake --preset aarch64-cross --fresh --log-level=WARNING
	@$(BIN)/cmake --build build/aarch64 --target clean >/dev/null
	@touch $@

build/address/.configured build/thread/.configured: build/%/.configured: $(ENVIRONMENTS) .env-clang/.ready CMakePresets.json
	$(BIN)/cmake --preset $* --fresh --log-level=WARNING --no-warn-unused-cli
	@$(BIN)/cmake --build build/$* --target clean >/dev/null
	@touch $@

# Ultralytics would otherwise install packages by itself, and write its settings into the home folder.
build/workloads/%.onnx: bench/make_models.py $(NETWORKS) .env-torch/.ready
	@mkdir -p $(@D)
	cd $(@D) && $(YOLO) \
	  $(WITH_NETWORKS) $(TORCH) $(CURDIR)/bench/make_models.py . $*

build/hollow/%.onnx: bench/make_hollow.py bench/make_models.py $(NETWORKS) bench/gpu_check/weights.py .env-torch/.ready
	$(WITH_NETWORKS) $(TORCH) bench/make_hollow.py $(@D) $*
