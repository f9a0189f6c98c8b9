# From the root of the checkout: docker build -f deploy/Dockerfile -t skitter .
FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=postgres,metrics
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY pyproject.toml README.md LICENSE /checkout/
COPY scripts/build_hook.py scripts/extensions.py /checkout/scripts/
COPY src /checkout/src
RUN python -m venv /opt/skitter && /opt/skitter/bin/pip install --no-cache-dir "/checkout[${EXTRAS}]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/skitter /opt/skitter
COPY deploy/until-done /usr/local/bin/
RUN useradd --uid 10001 --home-dir /data --create-home skitter
ENV PATH=/opt/skitter/bin:$PATH
USER 10001
WORKDIR /data
ENTRYPOINT ["skitter"]
CMD ["--help"]
