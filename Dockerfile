# Unbuilt: this file has not been through `docker build`. See docs/operations.md.
#
# - For fewer extras: --build-arg EXTRAS=pictures,postgres
# - /data holds .env, the database and the embedding model. User 10001 must own a folder that you mount there.
# - Set a Slack or Discord token, or `run` exits at once.
# - The health check asks /readyz. Change its port with -e LOREBOT_HEALTH_PORT, not in .env; 0 needs --no-healthcheck.
# - To scrape /metrics, add: -e LOREBOT_HEALTH_HOST=0.0.0.0 -p 127.0.0.1:9464:9464
# - For Slack's HTTP events, add: -p 127.0.0.1:3000:3000
# - `localhost` is the container itself, so give a model server on the host by another address.
FROM python:3.11-slim AS build
ARG EXTRAS=all
WORKDIR /src
COPY . .
RUN python -m venv /opt/lorebot \
    && /opt/lorebot/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin lorebot \
    && install -d -o lorebot -g lorebot -m 700 /data
COPY --from=build /opt/lorebot /opt/lorebot

# LOREBOT_DATABASE is left unset, since the environment would go before /data/.env.
# The embedding model is downloaded at first start, and takes 330 MB under XDG_CACHE_HOME.
# Slack's HTTP events must be taken on every address, for a published port to reach them.
ENV PATH=/opt/lorebot/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HOME=/data \
    XDG_DATA_HOME=/data \
    XDG_CACHE_HOME=/data/cache \
    LOREBOT_HTTP_HOST=0.0.0.0 \
    LOREBOT_HEALTH_PORT=9464

USER 10001:10001
WORKDIR /data
VOLUME /data

# http.client, unlike urllib, does not go through a proxy that is set for the platforms.
HEALTHCHECK --interval=30s --timeout=10s --start-period=90s CMD ["python", "-I", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['LOREBOT_HEALTH_PORT']), timeout=5); \
c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]

ENTRYPOINT ["lorebot"]
CMD ["run"]
