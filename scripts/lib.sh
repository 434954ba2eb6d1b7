# shellcheck shell=bash
# Shared by the scripts that install, download and cache. Sourced, not run.
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=$(readlink -m "${XDG_CACHE_HOME:-$HOME/.cache}/perf_exporter")

note() { echo "${0##*/}: $*" >&2; }

die() {
	note "$@"
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# digest FILE...: a short name for these files' contents.
digest() { cat "$@" | sha256sum | cut -c1-12; }

# listed LIST...: the packages in scripts/packages/LIST.txt.
listed() {
	local list
	for list; do
		sed -E 's/\s*#.*//; /^$/d' "$ROOT/scripts/packages/$list.txt"
	done
}

# cached NAME COMMAND...: prints the cache folder NAME, which COMMAND fills from inside it the
# first time. A folder appears whole or not at all, so any number of checkouts may share the cache.
cached() {
	local folder=$CACHE/$1
	shift
	if [[ ! -d $folder ]]; then
		mkdir -p "$CACHE"
		(
			flock 9
			[[ ! -d $folder ]] || exit 0
			rm -rf "$folder.partial"
			mkdir "$folder.partial"
			cd "$folder.partial"
			"$@" >&2
			mv "$folder.partial" "$folder"
		) 9>"$folder.lock"
	fi
	echo "$folder"
}

# One unreachable source must not stop us: the step that follows says if something is missing.
apt_update() {
	mkdir -p "$CACHE"
	(
		flock 9
		as_root apt-get -qq update >&2 || true
	) 9>"$CACHE/apt.lock"
}

# with_apt_lists COMMAND...: runs it, and once more after an update if apt's lists are empty or old.
with_apt_lists() {
	"$@" 2>/dev/null || { apt_update && "$@"; }
}

apt_download() {
	note "downloading $*"
	with_apt_lists apt-get -qq download "$@"
}
