# make bench  prints each speed beside its peer's, as the table in docs/performance.md
# make soak   runs 5,000 random cells against a model of the notebook (SOAK_ARGS='CELLS SEED')

BENCHMARKS ?= cells simulator native tensor arrays python

.PHONY: bench soak
bench: $(if $(PREBUILT),,test-build)
	@$(if $(PREBUILT),,sh scripts/setup.sh bench || echo "Rows whose peer is missing will not be run.")
	@printf '| Work | warpbook | Peer | Ratio | Target |\n|---|---|---|---|---|\n'
	@for each in $(BENCHMARKS); do \
		WARPBOOK=$(abspath $(PROGRAM)) $(PYTHON) bench/$$each.py || exit; done

soak: $(if $(PREBUILT),,test-build)
	@WARPBOOK=$(PROGRAM) $(PYTHON) tests/soak.py $(SOAK_ARGS)

# make estimates  compares the simulator's estimates with real cards' times, as in docs/estimates.md
.PHONY: estimates
estimates: $(if $(PREBUILT),,all)
	@for card in h100 h200; do for kinds in seen studied unseen; do \
		WARPBOOK=$(PROGRAM) python3 bench/estimates.py bench/timing/$$kinds $$card || exit; done; done
	@for kinds in tensor launches; do \
		WARPBOOK=$(PROGRAM) python3 bench/estimates.py bench/timing/$$kinds h200 || exit; done
