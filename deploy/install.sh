#!/bin/sh
# Installs those of the named tools that are missing, through apt or Homebrew.
# Usage: install.sh [go] [cc] [postgres] [mariadb] [mosquitto] [redis] [java] [jdk] [maven] [python] [node] [chromium]
set -eu

fail() {
	echo "$*" >&2
	exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

has_cc() {
	echo '#include <stdlib.h>' | $(go env CC 2>/dev/null || echo cc) -E - >/dev/null 2>&1
}

# These look where the launcher does.
has_postgres() {
	has postgres && return
	for server in /usr/lib/postgresql/*/bin/postgres \
		/opt/homebrew/opt/postgresql*/bin/postgres /usr/local/opt/postgresql*/bin/postgres \
		/home/linuxbrew/.linuxbrew/opt/postgresql*/bin/postgres; do
		[ -x "$server" ] && return
	done
	return 1
}

has_mariadb() {
	has mariadb && has mariadb-install-db && { has mariadbd || [ -x /usr/sbin/mariadbd ]; }
}

has_mosquitto() {
	has mosquitto_passwd || return 1
	has mosquitto && return
	for folder in /usr/sbin /usr/local/sbin /opt/homebrew/sbin /home/linuxbrew/.linuxbrew/sbin; do
		[ -x "$folder/mosquitto" ] && return
	done
	return 1
}

# This looks where the browser tests do.
has_chromium() {
	has "${CHROMIUM:-chromium}" || has google-chrome || [ -d '/Applications/Google Chrome.app' ]
}

has_java() {
	for java in "${JAVA_HOME:+$JAVA_HOME/bin/}java" java /opt/homebrew/opt/openjdk/bin/java /usr/local/opt/openjdk/bin/java; do
		major=$("$java" -version 2>&1 | sed -n 's/.*version "\([0-9]*\).*/\1/p')
		[ "${major:-0}" -ge 17 ] && return
	done
	return 1
}

missing='' apt='' brew=''
need() {
	missing="${missing:+$missing, }$1" apt="$apt $2" brew="$brew $3"
}

for tool in "$@"; do
	case $tool in
	go)
		# Any Go since 1.21 fetches the release that go.mod names. apt's may be older than that.
		has go || has brew || fail "Go is missing. Install Go 1.21 or newer, as https://go.dev/doc/install describes."
		has go || need Go '' go
		;;
	cc)
		has_cc || [ "$(uname)" != Darwin ] || fail "A C compiler is missing. Run: xcode-select --install"
		has_cc || need 'a C compiler' 'gcc libc6-dev' gcc
		;;
	postgres) has_postgres || need 'the Postgres server' postgresql postgresql@17 ;;
	# The core packages hold the programs alone. mariadb-server would add a service that listens.
	mariadb) has_mariadb || need MariaDB 'mariadb-server-core mariadb-client-core' mariadb ;;
	mosquitto) has_mosquitto || need Mosquitto mosquitto mosquitto ;;
	# redis-check-rdb is the server under another name. The package redis-server would add a service that listens.
	redis) has redis-server || has redis-check-rdb || need Redis redis-tools redis ;;
	java) has_java || need 'Java 17 or newer' openjdk-17-jre-headless openjdk ;;
	jdk) "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version >/dev/null 2>&1 || need 'a Java compiler' openjdk-17-jdk-headless openjdk ;;
	maven) [ -n "${KAFKA_HOME:-}" ] || has mvn || need Maven maven maven ;;
	python) python3 -c 'import ensurepip, sys; assert sys.version_info >= (3, 10)' 2>/dev/null || need 'Python 3.10 or newer, with venv' python3-venv python ;;
	node) has npm || need 'Node.js with npm' npm node ;;
	chromium) has_chromium || need Chromium 'chromium fonts-dejavu-core' google-chrome ;;
	*) fail "Unknown tool $tool. Choose from go, cc, postgres, mariadb, mosquitto, redis, java, jdk, maven, python, node and chromium." ;;
	esac
done
[ -n "$missing" ] || exit 0

apt_get() {
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get -y -qq --no-install-recommends --no-remove "$@"
}

# Mosquitto's one package starts a service, now and at each boot. So take its libraries and its programs alone.
unpack_mosquitto() (
	folder=$(mktemp -d) || exit
	trap 'rm -rf "$folder"' EXIT
	cd "$folder" &&
		apt-get download -qq mosquitto &&
		apt_get satisfy "$(dpkg-deb --field mosquitto_*.deb Depends)" &&
		dpkg-deb --extract mosquitto_*.deb . &&
		$sudo install -D -t /usr/local/bin usr/sbin/mosquitto usr/bin/mosquitto_passwd
)

install_with_apt() {
	sudo=''
	if [ "$(id -u)" -ne 0 ]; then
		has sudo || fail "Missing: $missing. As root, run: apt-get install$apt"
		sudo=sudo
	fi
	$sudo apt-get update -qq || echo "Some package lists could not be updated; trying with those at hand." >&2

	# Newer releases have dropped Java 17, and their default is newer still.
	apt-cache show openjdk-17-jre-headless 2>/dev/null | grep -q '^Filename:' ||
		apt=$(echo "$apt" | sed 's/openjdk-17-/default-/g')

	case $apt in *postgresql*)
		# The package would otherwise make a cluster and leave it listening on port 5432.
		no_cluster=/etc/postgresql-common/createcluster.d/datasponge.conf
		trap '$sudo rm -f "$no_cluster"' EXIT
		trap 'exit 1' INT TERM
		$sudo mkdir -p "${no_cluster%/*}"
		echo 'create_main_cluster = false' | $sudo tee "$no_cluster" >/dev/null
		;;
	esac
	case $apt in *mosquitto*)
		unpack_mosquitto || fail "Could not unpack Mosquitto. As root, run: apt-get install mosquitto (which also starts it as a service)"
		apt=${apt%% mosquitto*}${apt##* mosquitto}
		;;
	esac
	# shellcheck disable=SC2086 # a list of packages
	[ -z "$apt" ] || apt_get install $apt || fail "Could not install $missing. As root, run: apt-get install$apt"

	case $apt in *mariadb*)
		# The full package would make the account that MariaDB is run as.
		id mysql >/dev/null 2>&1 || $sudo useradd --system --user-group --home-dir /nonexistent --shell /bin/false mysql
		;;
	esac
}

if has apt-get && has go; then
	echo "Installing with apt: $missing" >&2
	install_with_apt
elif has brew; then
	echo "Installing with Homebrew: $missing" >&2
	# shellcheck disable=SC2086 # a list of formulae
	brew install $brew
else
	fail "Missing: $missing. There is neither apt nor Homebrew here, so use this system's package manager."
fi
