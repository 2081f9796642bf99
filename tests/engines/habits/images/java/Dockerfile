FROM localhost/debian:test
RUN useradd --system --uid 999 app && install -d -o app -g app /app
WORKDIR /app
USER app
COPY Main.java .
CMD ["java", "Main.java"]
