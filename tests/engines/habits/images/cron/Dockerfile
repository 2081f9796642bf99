FROM localhost/debian:test
COPY entrypoint /entrypoint
RUN useradd --create-home worker
ENTRYPOINT ["/entrypoint"]
CMD ["cron", "-f"]
