# The runtime and the simulator as a library that nvcc's programs load in place of NVIDIA's.

STANDIN := $(BUILD)/standin/libcudart.so.13
STANDIN_ALIASES := $(filter-out $(notdir $(STANDIN)),$(shell grep -o '^lib[^ ]*' src/standin/versions.map))
STANDIN_HEADERS := $(wildcard $(addprefix $(firstword $(CUDA_INCLUDE))/, \
	cuda_runtime_api.h cublas_api.h curand.h cufft.h cusolverDn.h cusparse.h))
STANDIN_OBJECTS := $(addprefix $(BUILD)/,src/standin/host.o src/standin/cuda12.o standin_missing.o) \
	$(filter $(BUILD)/src/runtime/%,$(OBJECTS))

all: $(STANDIN)

$(BUILD)/standin_missing.c: $(STANDIN_HEADERS)
	@mkdir -p $(@D)
	@{ echo '#include "standin/missing.h"'; \
	   grep -hE '(CUDARTAPI|CUBLASWINAPI|CURANDAPI|CUFFTAPI|CUSOLVERAPI|^)\s*cu[a-z]+[A-Z]\w*\(' $^ | \
	   grep -oE '\bcu(da|blas|rand|fft|solver|sparse)[A-Z]\w*\(' | sort -u | \
	   sed 's/\(.*\)(/MISSING(\1)/'; } >$@

$(BUILD)/standin_missing.o: $(BUILD)/standin_missing.c src/standin/missing.h
	$(CC) $(SOURCE_FLAGS) -fPIC -Os -c $< -o $@

$(STANDIN): $(STANDIN_OBJECTS) $(LIBRARY) src/standin/versions.map
	@echo "link $@"
	@mkdir -p $(@D)
	@$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F),-Bsymbolic,-z,defs \
		-Wl,--version-script=src/standin/versions.map $(STANDIN_OBJECTS) $(LIBRARY) $(LDLIBS) -o $@
	@for alias in $(STANDIN_ALIASES); do ln -sf $(@F) $(@D)/$$alias; done

-include $(wildcard $(BUILD)/src/standin/*.d)
