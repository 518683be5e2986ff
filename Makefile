GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
GOVULNCHECK_VERSION := v1.11.0
GOVULNCHECK := .tools/govulncheck-$(GOVULNCHECK_VERSION)/govulncheck
TYPESCRIPT_VERSION := 7.1.2
TYPESCRIPT := .tools/typescript-$(TYPESCRIPT_VERSION)
PYTHON_READY := .tools/python/ready

# Each package's tests may start a Kafka and a Postgres of their own, so few run at once.
# Go cannot see that the end-to-end tests depend on the binary that they build, so no result is cached.
# `make lint` runs vet, and symbols would only slow the linking of each package's tests.
TESTFLAGS ?= -count 1 -p 2 -timeout 30m -vet off -ldflags '-s -w'
PACKAGES ?= ./...
# The tests start dozens of brokers, and none lives long enough for Java's optimizing compiler to pay.
QUICK_JAVA := JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1

.PHONY: build install dist test-dist deps demo test test-engines lint bench-restore bench-scale bench-transaction bench-verify bench-views bench-tpch test-queries store-lake
.PHONY: bench bench-short chaos chaos-unfenced bench-overload bench-files bench-objects bench-events bench-search test-search check-deploy fuzz vulncheck reference screenshots

# Build bin/datasponge.
build:
	go build -o bin/datasponge ./cmd/datasponge

# Put datasponge in Go's bin folder, with all that `datasponge dev` needs.
install:
	@deploy/install.sh go cc postgres java maven
	go install ./cmd/datasponge

# Write this platform's archive and its checksum to bin/dist, as in make dist VERSION=v1.2.0.
dist:
	@deploy/install.sh go cc
	deploy/dist.sh bin/dist

# Unpack the archive outside the checkout, and use it. Its build shares no cache with the others, so this takes minutes.
test-dist: deps
	go test ./cmd/e2e -count 1 -run '^TestDist$$' -timeout 30m -dist

# Install whatever is missing for the tests and for `datasponge dev`.
deps: $(PYTHON_READY)
	@deploy/install.sh go cc postgres mariadb mosquitto redis java maven chromium

# Tests use a Kafka client and a CloudEvents SDK that are not ours, and mypy checks the scripts that call them.
$(PYTHON_READY): docs/examples/consumer/requirements.txt cmd/e2e/testdata/cloudevents_sdk/requirements.txt
	@deploy/install.sh go python
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(addprefix -r ,$^) mypy
	@touch $@

# Run the demo, which needs no Java. Pass flags as ARGS='--for 1m'.
demo:
	@deploy/install.sh go cc postgres
	@$(MAKE) --no-print-directory build
	bin/datasponge demo $(ARGS)

# The S3 test needs SeaweedFS. Without micromamba it is skipped, except in CI.
test: deps $(if $(CI)$(shell command -v micromamba),.tools/seaweedfs/bin/weed)
	$(QUICK_JAVA) go test $(TESTFLAGS) $(PACKAGES)

# Test the connectors on an early Postgres 14, the newest Postgres, and MySQL. Remove their folders in .tools to get newer ones.
test-engines: deps .tools/mysql/bin/mysqld .tools/postgres/bin/postgres .tools/postgres14/bin/postgres
	DATASPONGE_TEST_POSTGRES_BIN="$(CURDIR)/.tools/postgres14/bin" go test $(TESTFLAGS) ./cmd/e2e -run 'Postgres|Cases|Transaction|Slot|Scans|Identity'
	DATASPONGE_TEST_MYSQL_BIN="$(CURDIR)/.tools/mysql/bin" DATASPONGE_TEST_POSTGRES_BIN="$(CURDIR)/.tools/postgres/bin" \
		go test $(TESTFLAGS) ./connectors/... ./cmd/e2e/...

# $(call conda,FOLDER,PACKAGES) installs from conda-forge alone, whatever channels the user has set.
define conda
@command -v micromamba >/dev/null || { echo "micromamba is missing. Install it (brew install micromamba, or see mamba.readthedocs.io), and run this again." >&2; exit 1; }
micromamba create -y -p "$(CURDIR)/.tools/$(1)" --override-channels -c conda-forge $(2)
endef

.tools/seaweedfs/bin/weed:
	$(call conda,seaweedfs,seaweedfs)

.tools/mysql/bin/mysqld:
	$(call conda,mysql,mysql-server mysql-client)

.tools/postgres14/bin/postgres:
	$(call conda,postgres14,postgresql=14.5)

.tools/postgres/bin/postgres:
	$(call conda,postgres,postgresql)

# Measure datasponge beside Debezium, Kafka Streams and Flink. docs/benchmark.md has the variables, as in
# make bench BENCH_SIDES=datasponge BENCH_WORKLOADS=backlog BENCH_RUNS=1.
BENCH_REPORT ?= bin/bench.json
BENCH_PEERS := bin/peers
bench: $(if $(filter-out datasponge,$(or $(BENCH_SIDES),all)),$(BENCH_PEERS)/ready)
	@deploy/install.sh go cc postgres java maven
	DATASPONGE_BINARY="$(abspath $(DATASPONGE_BINARY))" go test -C cmd/bench/compare -run '^TestCompare$$' -timeout 0 \
		-report "$(abspath $(BENCH_REPORT))" -peers "$(abspath $(BENCH_PEERS))"

$(BENCH_PEERS)/ready: $(shell find cmd/bench/peers -name target -prune -o -type f '(' -name pom.xml -o -path '*/src/*' ')' -print)
	@KAFKA_HOME= deploy/install.sh java jdk maven
	rm -rf $(@D)
	mvn --batch-mode --quiet -f cmd/bench/peers/pom.xml package -Dpeers.out="$(abspath $(@D))"
	@touch $@

bench-short:
	@$(MAKE) --no-print-directory bench BENCH_SIZE=$(or $(BENCH_SIZE),0.1) BENCH_RUNS=$(or $(BENCH_RUNS),1)

# Load 1 and 10 million rows, and check the targets in docs/performance.md. BENCH_ROWS=10000,100000 is quicker.
bench-scale: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkScale$$' -benchtime 1x -timeout 0 -v

# Archive 1 and 10 million rows, and restore them. It takes BENCH_ROWS too.
bench-restore: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkRestore$$' -benchtime 1x -timeout 0 -v

# Verify a source and a view of 1 and 10 million rows. It takes BENCH_ROWS too.
bench-verify: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkVerify$$' -benchtime 1x -timeout 0 -v

# Measure search's recall with and without a model. The first run takes about 12 minutes.
test-search:
	go test ./cmd/internal/search -count 1 -v -run Recall -timeout 0 -embedding-model Xenova/all-MiniLM-L6-v2

# Search 10,000 entries from 50 callers: in the index alone, and through a server.
bench-search: deps
	go test ./cmd/internal/search -run '^$$' -bench Search -benchtime 5000x
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkCatalogSearch$$' -benchtime 1x -timeout 0

# Send one transaction of 5 million rows through the log. BENCH_TRANSACTION_ROWS=100000 is quicker.
bench-transaction: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkLargeTransaction$$' -benchtime 1x -timeout 0 -v

# Keep 200 views current on one node, and check its memory, connections and idle CPU. BENCH_VIEWS=20 is quicker.
bench-views: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkManyViews$$' -benchtime 1x -timeout 0 -v

# Offer ten times the sustainable rate, and then stop the warehouse for five minutes. BENCH_STEADY=6s BENCH_BURST=2s BENCH_OUTAGE=20s is quicker.
bench-overload: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkOverload$$' -benchtime 1x -timeout 0 -v

# Import a CSV file of 1 GB twice, and keep 200 HTTP sources to a schedule. BENCH_MEGABYTES=50 BENCH_SOURCES=20 is quicker.
bench-files: deps
	go test ./cmd/bench -run '^$$' -bench '^Benchmark(Import|ManySources)$$' -benchtime 1x -timeout 0 -v

# Send orders as domain events, at 100,000 and at 1 million of them. It takes BENCH_ROWS too.
bench-objects: deps
	go test ./cmd/bench -run '^$$' -bench '^BenchmarkObjects$$' -benchtime 1x -timeout 0 -v

# Measure events over HTTP beside a bare producer, and 1,000 routes beside one. BENCH_EVENTS is the events in a round.
bench-events: deps
	go test ./cmd/bench -run '^$$' -bench '^Benchmark(Ingest|Routing)$$' -benchtime 1x -timeout 0 -v

# Time each TPC-H query's batches beside REFRESH MATERIALIZED VIEW, at scale 0.3.
bench-tpch: deps
	go test ./views/internal/warehouse -run '^$$' -bench '^BenchmarkTPCH$$' -benchtime 1x -timeout 0

# Compare many random queries with Postgres, as in make test-queries QUERIES=2000 SEED=7.
QUERIES ?= 20000
SEED ?= 1
test-queries: deps
	go test ./views/internal/warehouse -run '^TestRandomQueries$$' -timeout 0 -v -queries $(QUERIES) -seed $(SEED)

# Strike three nodes and their servers with FAULTS faults for each seed, as in make chaos SEED=7 FAULTS=100 KINDS=node-kill,promote.
SEEDS ?= $(if $(filter file,$(origin SEED)),1 2 3 4 5,$(SEED))
chaos: deps
	go test ./cmd/chaos -count 1 -run '^TestChaos$$' -timeout 0 -v -seeds '$(SEEDS)' -faults $(or $(FAULTS),40) -kinds $(or $(KINDS),all)

# Run the suite on a build that has no fences. This passes only if the suite finds wrong data.
chaos-unfenced: deps
	go test ./cmd/chaos -count 1 -run '^TestUnfenced$$' -timeout 0 -v -unfenced -seeds '$(SEEDS)' -faults $(or $(FAULTS),12) -kinds $(or $(KINDS),node-freeze-long)

# Store a small lake that every later build must open, as in make store-lake NAME=warehouse-4. Do so whenever a format changes.
store-lake: deps
	$(if $(NAME),,$(error give the lake a NAME))
	go test ./cmd/e2e -count 1 -run '^TestStoreLake$$' -store-lake $(NAME)

# Run every Fuzz function in turn, as in make fuzz FUZZTIME=5m PACKAGES=./schemas/...
FUZZTIME ?= 15s
FUZZWORKERS ?= 1
fuzz: deps
	deploy/fuzz.sh $(FUZZTIME) $(FUZZWORKERS) $(PACKAGES)

# Fail on a known vulnerability that docs/security.md does not account for. VULNDB=URL names another database.
vulncheck: $(GOVULNCHECK)
	deploy/vulncheck.sh $(GOVULNCHECK) $(VULNDB)

$(GOVULNCHECK):
	GOBIN="$(CURDIR)/$(@D)" go install golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION)

# Check the files in deploy/ with their own tools. It needs Debian or Ubuntu with systemd's programs, and no container engine.
check-deploy: deps .tools/deploy/bin/kube-apiserver .tools/prometheus/usr/bin/promtool
	go -C deploy/check test -count 1 .
	PATH="$(CURDIR)/.tools/prometheus/usr/bin:$(CURDIR)/.tools/deploy/bin:$$PATH" go test ./cmd/e2e -count 1 -run '^TestDeploy' -deploy-tools

.tools/deploy/bin/kube-apiserver:
	$(call conda,deploy,docker-compose kubernetes-client kubernetes-server etcd)

# conda-forge's has no promtool. Installing Debian's would start a service, so it is only unpacked.
.tools/prometheus/usr/bin/promtool:
	mkdir -p .tools/prometheus
	cd .tools/prometheus && apt-get download prometheus && dpkg -x prometheus_*.deb . && rm prometheus_*.deb

# Write docs/reference and the JSON Schema anew, from the product.
reference: deps
	go run ./cmd/datasponge export --schema > docs/datasponge.schema.json
	go test ./cmd/e2e -count 1 -run '^TestReference' -write-reference

# Write a picture of each of the console's pages to bin/screenshots: wide and narrow, light and dark.
screenshots: deps
	mkdir -p bin/screenshots
	go test ./cmd/e2e -count 1 -run '^TestScreenshots$$' -screenshots "$(CURDIR)/bin/screenshots"

lint: $(GOLANGCI_LINT) $(PYTHON_READY) $(TYPESCRIPT)/node_modules/.bin/tsc
	$(TYPESCRIPT)/node_modules/.bin/tsc --project cmd/internal/console
	.tools/python/bin/mypy --strict --cache-dir .tools/mypy docs/examples/consumer cmd/e2e/testdata/registry cmd/e2e/testdata/cloudevents_sdk
	go vet $(PACKAGES)
	$(GOLANGCI_LINT) run $(PACKAGES)

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(TYPESCRIPT)/node_modules/.bin/tsc:
	@deploy/install.sh node
	npm install --silent --no-save --no-package-lock --prefix $(TYPESCRIPT) typescript@$(TYPESCRIPT_VERSION)
