#!/usr/bin/env bats
# Tokens, keys and other clients' jobs stay off the network, and out of other users' and jobs' reach.

load helpers

make_key() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
		-keyout key -out cert 2>/dev/null
}

# The box's network has only loopback, so "every address" reaches nothing else.
@test "beyond loopback it takes TLS, or --plaintext" {
	for address in 0.0.0.0:8750 :8750 0:8750 '[::]:8750'; do
		refused --listen "$address" --tokens tokens
		expect_in "$output" 'in the clear' --tls-cert --plaintext
	done
	make_key
	start --listen 0.0.0.0:8750 --tls-cert cert --tls-key key
	stop
	start --listen 127.0.0.2:8750
	stop
	start --listen 0.0.0.0:8750 --plaintext
	health_is ok
}

@test "a tokens file or a key that other users can read or change is refused" {
	make_key
	for file in tokens key; do
		chgrp 1000 $file
		for mode in 604 602 640 620; do
			chmod $mode $file
			refused --tokens tokens --tls-cert cert --tls-key key
			expect_in "$output" "$file: other users can read or change it" 'chmod 600'
		done
		chgrp 0 $file
	done
	getent group ssl-cert || groupadd --system ssl-cert
	chgrp ssl-cert key
	chmod 640 tokens key
	ln -s tokens link
	start --tokens link --tls-cert cert --tls-key key
}

@test "so is one that an access control list opens to another user" {
	# In the kernel's format: the owner may read and write, and uid 1000 may read.
	python3 -c 'import os, struct
entries = (1, 6, 0), (2, 4, 1000), (4, 0, 0), (16, 4, 0), (32, 0, 0)
os.setxattr("tokens", "system.posix_acl_access",
    struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries))'
	refused --tokens tokens
	expect_in "$output" 'access control list' 'chmod 600'
	chmod 600 tokens
	start
}

@test "tokens, a key, the store or the audit log where jobs can see them are refused" {
	make_key
	mkdir rootfs
	cp -p tokens key rootfs
	ln -s rootfs/tokens link
	for flags in '--tokens rootfs/tokens' '--tokens link' '--tls-key rootfs/key --tls-cert cert' \
		'--state rootfs/state' '--audit-log rootfs/audit'; do
		# shellcheck disable=SC2086
		refused --rootfs rootfs $flags
		expect_in "$output" "${flags%% *} " 'jobs could see it'
	done
	cp -p tokens /etc/alternatives/tokens
	refused --tokens /etc/alternatives/tokens
	rm /etc/alternatives/tokens
	expect_in "$output" 'jobs could see it'
}

@test "a tokens file in UTF-16 is refused as such" {
	(umask 077 && iconv --to-code UTF-16 tokens >wide)
	refused --tokens wide
	expect_in "$output" 'save it as UTF-8'
}
