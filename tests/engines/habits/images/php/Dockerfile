FROM localhost/debian:test
COPY entrypoint /usr/local/bin/docker-php-entrypoint
COPY --chown=www-data:www-data index.php /usr/src/site/
RUN rm /var/www/html/index.html && chown www-data:www-data /var/www/html && \
	ln -sf /dev/stdout /var/log/apache2/access.log && ln -sf /dev/stderr /var/log/apache2/error.log
WORKDIR /var/www/html
STOPSIGNAL SIGWINCH
ENTRYPOINT ["docker-php-entrypoint"]
CMD ["apache2", "-DFOREGROUND"]
