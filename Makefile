GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# Each package's tests may start a Kafka and a Postgres of their own, so few run at once.
TESTFLAGS ?= -p 2 -timeout 30m
PACKAGES ?= ./...

.PHONY: build deps demo test bench-scale lint

# Build bin/datasponge.
build:
	go build -o bin/datasponge ./cmd/datasponge

# Install whatever is missing for the tests and for `datasponge dev`.
deps:
	@deploy/install.sh go cc postgres java maven

# Run the demo, which needs no Java. Pass flags as ARGS='--for 1m'.
demo:
	@deploy/install.sh go cc postgres
	@$(MAKE) --no-print-directory build
	bin/datasponge demo $(ARGS)

test: deps
	go test $(TESTFLAGS) $(PACKAGES)

# Load 1 and 10 million rows, and check the targets in docs/performance.md. BENCH_ROWS=10000,100000 is quicker.
bench-scale: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkScale$$' -benchtime 1x -timeout 0 -v

lint: $(GOLANGCI_LINT)
	go vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
