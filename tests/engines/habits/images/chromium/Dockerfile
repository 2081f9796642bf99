FROM localhost/debian:test
RUN useradd --create-home chrome
USER chrome
WORKDIR /home/chrome
COPY page.html .
ENTRYPOINT ["chromium", "--headless", "--no-sandbox", "--disable-gpu"]
