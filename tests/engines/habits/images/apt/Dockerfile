FROM localhost/debian:test
RUN rm -f /etc/apt/sources.list.d/* && \
	echo 'deb [trusted=yes] copy:/srv/repository ./' >/etc/apt/sources.list && \
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
CMD ["sleep", "infinity"]
