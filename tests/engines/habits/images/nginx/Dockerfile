FROM localhost/debian:test
COPY entrypoint /docker-entrypoint.sh
COPY default.conf.template /etc/nginx/templates/
RUN rm /etc/nginx/sites-enabled/default && \
	ln -sf /dev/stdout /var/log/nginx/access.log && ln -sf /dev/stderr /var/log/nginx/error.log
STOPSIGNAL SIGQUIT
ENTRYPOINT ["/docker-entrypoint.sh"]
CMD ["nginx", "-g", "daemon off;"]
