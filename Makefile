# run, test, build and install need only Go and make. `make help` lists the targets.

PREFIX ?= /usr/local
MICA_TOOLS ?= $(HOME)/.cache/mica
ABI_MAIN ?= cabi/libmpi_abi
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64

# Recipes read paths from the environment, where spaces and quotes stay text.
export PREFIX DESTDIR MICA_TOOLS ABI_MAIN
export CGO_ENABLED = 0

VERSION = $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/mca/version.go)
COMMANDS = $(filter-out internal,$(notdir $(wildcard cmd/*)))
RACE = CGO_ENABLED=1 go test -race -short -vet=off $(ARGS)
MODULES = . api bench examples/plugin reduce/internal/kernel/gen

# The tag long adds tests, or, in a file named effort_long_test.go, enlarges a package's usual ones.
LONG_FILES = $(shell grep -rlE --include='*_test.go' '^//go:build (.* )?long( .*)?$$' .)
LONG_PACKAGES = $(sort $(dir $(LONG_FILES)))
ADDED_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(LONG_FILES) | paste -sd '|' -)

.PHONY: build run test test-race test-race-core test-long test-exhaustive test-cluster test-abi lint cross-check tidy-check generate apicheck api-baseline \
	bench-peers bench-docs install install-abi dist clean help

build: ## Build the commands into bin/
	go build -o bin/ ./cmd/...

run: ## Diffuse heat across a picture on 4 processes, over shared memory
	go build -o bin/ ./cmd/mpirun ./examples/heat
	bin/mpirun -n 4 bin/heat $(ARGS)

# make lint runs vet.
test: ## Run the tests that need only Go
	go test -vet=off $(ARGS) ./...
	go test -C examples/plugin -vet=off $(ARGS) ./...

# Listed with cgo off, the packages lack cabi, which is slow to build and has its tests in test-abi.
test-race: ## Run them under the race detector, at their smallest sizes (needs a C compiler)
	$(RACE) $$(go list ./...)
	cd examples/plugin && $(RACE) $$(go list ./...)

test-race-core: ## The same for package mpi, what it is built on, and the transports
	$(RACE) ./mpi/... ./internal/... ./components/btl/...

test-long: ## Run the tests that take minutes, gigabytes or outside programs
	go test -vet=off -tags long -run '^($(ADDED_TESTS))$$' $(ARGS) $(LONG_PACKAGES)

test-exhaustive: ## Run those, and the usual ones at full size: 4,096 ranks, 1,000 recoveries, 2 million sends, a ten-minute soak (needs root)
	go test -tags long -timeout 30m $(ARGS) $(LONG_PACKAGES)
	go test -run 'Survivors|Cut' $(ARGS) ./internal/consensus -seeds 500000
	go test -tags cluster -count=1 -timeout 30m -run SoakOnTwoHosts $(ARGS) ./test/cluster -plans 334
	go test -tags cluster -count=1 -timeout 30m -run CrossedSoak $(ARGS) ./test/cluster -soak 10m

test-cluster: ## Run jobs under Slurm and Hydra, and across network namespaces (needs root)
	go test -tags cluster -count=1 $(ARGS) ./test/cluster/

test-abi: ## Run C programs, built for MPICH's ABI library, on Mica's (needs Linux, MPICH and CMake)
	go test -tags abi -count=1 $(ARGS) ./test/abi/
	CGO_ENABLED=1 go test -vet=off -count=1 $(ARGS) ./cabi/

# Go turns cgo on where there is a C compiler, and then cabi is linted too.
lint: ## Run go vet and golangci-lint on every module
	@set -e; unset CGO_ENABLED; PATH="$$MICA_TOOLS/lint/bin:$$PATH"; for module in $(MODULES); do \
		echo "lint $$module"; \
		go vet -C $$module -tags long,cluster,abi ./...; \
		(cd $$module && golangci-lint run --allow-parallel-runners --build-tags long,cluster,abi ./...); \
	done

# Without optimization, these builds take half as long.
cross-check: ## Fail if a package does not compile for the other PLATFORMS
	@set -e; for platform in $(filter-out $(shell go env GOOS)/$(shell go env GOARCH),$(PLATFORMS)); do \
		echo "compile $$platform"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -gcflags='all=-N -l -dwarf=false' ./...; \
	done

tidy-check: ## Fail if a go.mod or go.sum is not tidy
	@set -e; for module in $(MODULES); do echo "tidy $$module"; go mod tidy -C $$module -diff; done

generate: ## Rewrite the vector kernels, the C library's entry points and the generated references in docs/
	go generate ./...
	go test -count=1 ./cmd/ompi_info -update

apicheck: ## Fail on an incompatible change to the Go API, or a lost parameter or metric
	go run -C api .

api-baseline: ## Record today's API as the one to keep
	go run -C api . -write

bench-peers: ## Measure Mica beside Open MPI and MPICH; ARGS=--help lists the flags
	go run -C bench . $(ARGS)

bench-docs: ## Rewrite the figures of README.md and docs/ from docs/results.json
	go run -C bench . --load ../docs/results.json --docs >/dev/null

install: build ## Copy the commands to $(DESTDIR)$(PREFIX)/bin
	install -d "$$DESTDIR$$PREFIX/bin"
	install -m 755 $(addprefix bin/,$(COMMANDS)) "$$DESTDIR$$PREFIX/bin"

# The linker finds exports.map along LIBRARY_PATH, which, unlike Go's flags, may hold spaces and quotes.
install-abi: install ## Add the C library, mpi.h, mpicc and mpicxx; ABI_MAIN is the directory of its main package
	top=$$PWD; CGO_ENABLED=1 LIBRARY_PATH="$$top/cabi/install$${LIBRARY_PATH:+:$$LIBRARY_PATH}" go build -C "$$ABI_MAIN" -buildmode=c-shared \
		-ldflags=-extldflags=-Wl,-soname,libmpi_abi.so.1,--version-script=exports.map -o "$$top/lib/libmpi_abi.so.1"
	install -d "$$DESTDIR$$PREFIX/lib/pkgconfig" "$$DESTDIR$$PREFIX/include"
	install -m 755 lib/libmpi_abi.so.1 "$$DESTDIR$$PREFIX/lib"
	ln -sf libmpi_abi.so.1 "$$DESTDIR$$PREFIX/lib/libmpi_abi.so"
	install -m 644 cabi/include/mpi.h "$$DESTDIR$$PREFIX/include"
	for file in mpicc mica.pc; do sed 's/@VERSION@/$(VERSION)/' cabi/install/$$file >lib/$$file || exit; done
	install -m 755 lib/mpicc "$$DESTDIR$$PREFIX/bin/mpicc"
	install -m 755 lib/mpicc "$$DESTDIR$$PREFIX/bin/mpicxx"
	install -m 644 lib/mica.pc "$$DESTDIR$$PREFIX/lib/pkgconfig"

dist: ## Build static archives into dist/, one for each of PLATFORMS
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=mica-$(VERSION)-$$os-$$arch; \
		rm -rf dist/$$name; \
		GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags='-s -w' -o dist/$$name/bin/ ./cmd/...; \
		cp -R LICENSE README.md docs deploy dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
		echo dist/$$name.tar.gz; \
	done

clean: ## Remove what build, run, install-abi and dist made
	rm -rf bin lib dist heat.png

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-17s%s\n", $$1, $$2 }' Makefile
