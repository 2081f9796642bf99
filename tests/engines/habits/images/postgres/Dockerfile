FROM localhost/debian:test
COPY entrypoint /usr/local/bin/docker-entrypoint.sh
RUN install -d -m 3777 -o postgres -g postgres /run/postgresql && \
	ln -s /usr/lib/postgresql/*/bin /usr/lib/postgresql/bin
ENV PATH=/usr/lib/postgresql/bin:$PATH PGDATA=/var/lib/postgresql/data/cluster
VOLUME /var/lib/postgresql/data
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
