# Images from a registry on loopback.

load helpers
load lib/image

@test "pull follows a tag that has moved, and fetches no layer for one that has not" {
	local first
	use_store
	small_image one
	small_image two
	start_registry app=one
	pull "docker://$REGISTRY/app"
	first=$DIGEST
	expect "$first" "$(jq -r '.manifests[0].digest' one/index.json)"
	: >registry/log
	pull "docker://$REGISTRY/app:latest"
	expect_not_in "$(tr -d '\0' <registry/log)" /blobs/

	skopeo copy --quiet --format v2s2 --dest-tls-verify=false oci:two "docker://$REGISTRY/app"
	pull "docker://$REGISTRY/app"
	expect_file "$ROOT/name" two
	pull "docker://$REGISTRY/app:ignored@$first"
	expect_file "$ROOT/name" one
	rt_fails 1 'manifest unknown' image pull "docker://$REGISTRY/app:other"
	expect_stored 2
}

# A name that is not loopback's by its spelling, so that TLS is required of it.
name_registry() {
	echo '127.0.0.1 registry.test' >>/etc/hosts
	defer sed -i /registry.test/d /etc/hosts
}

@test "a registry that is not on loopback needs TLS" {
	use_store
	small_image one
	name_registry
	start_registry app=one
	rt_fails 1 'HTTP response to HTTPS client' image pull docker://registry.test:5000/app
	HTTPS_PROXY=http://127.0.0.1:1 rt_fails 1 'proxyconnect tcp: dial tcp 127.0.0.1:1' \
		image pull docker://registry.test:5000/app
}

@test "certificates, logins and credential helpers are found where skopeo finds them" {
	local host=registry.test:5000 app=docker://registry.test:5000/app
	use_store
	small_image one
	name_registry
	umask 077
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca.pem \
		-subj /CN=test -addext subjectAltName=DNS:registry.test 2>/dev/null
	# shellcheck disable=SC2016
	perl -e 'print "me:", crypt("secret", q($2b$04$) . "a" x 22), "\n"' >passwords
	REGISTRY_LOGIN=me:secret REGISTRY_HTTP_TLS_KEY=key REGISTRY_HTTP_TLS_CERTIFICATE=ca.pem \
		REGISTRY_AUTH_HTPASSWD_REALM=test REGISTRY_AUTH_HTPASSWD_PATH=passwords start_registry app=one
	export HOME=$WORK/home
	unset SSL_CERT_FILE SSL_CERT_DIR
	mkdir -p home/.docker "home/.config/containers/certs.d/$host" helpers

	rt_fails 1 'unknown authority' image pull "$app"
	SSL_CERT_FILE=ca.pem rt_fails 1 'authentication required' image pull "$app"
	ln -s "$WORK/ca.pem" "home/.config/containers/certs.d/$host/ca.crt"
	skopeo login --authfile logins.json --username me --password secret "$host"
	REGISTRY_AUTH_FILE=logins.json pull "$app"

	echo "{\"credHelpers\": {\"$host\": \"mock\"}}" >home/.docker/config.json
	cat >helpers/docker-credential-mock <<-END
		#!/bin/sh
		[ "\$1 \$(cat)" = "get $host" ] && echo '{"Username": "me", "Secret": "secret"}'
	END
	chmod +x helpers/*
	PATH=$WORK/helpers:$PATH pull "$app"
}
