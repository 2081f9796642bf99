FROM localhost/debian:test
COPY entrypoint /entrypoint
RUN rm /etc/ssh/ssh_host_*
ENTRYPOINT ["/entrypoint"]
CMD ["/usr/sbin/sshd", "-D", "-e"]
