# shellcheck shell=bash
# Installing a policy of one's own, in the box. Loaded after an engine's helpers.

# shellcheck disable=SC2034
EXAMPLES=$(realpath "${BASH_SOURCE[0]%/*}/../../policies/examples")

# install_policy ENGINE SETUP-OPTION...: the links go to /usr/local/bin, which is the box's own.
install_policy() {
	local link
	for link in "$REDOUBT" "$REDOUBT"-*; do
		[[ $link != "$REDOUBT" && ! -L $link ]] || ln -sf "$REDOUBT" "/usr/local/bin/${link##*/}"
	done
	cp -n "${REDOUBT%/*}/containerd-shim-redoubt-v2" /usr/local/bin/
	"$REDOUBT" setup "$@" --bindir /usr/local/bin
}

# reload_docker RUNTIME: returns once Docker knows it.
reload_docker() {
	kill -HUP "$(</run/docker.pid)"
	eventually sh -c "docker info --format '{{json .Runtimes}}' | grep -q '\"$1\"'"
}
