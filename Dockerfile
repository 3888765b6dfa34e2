# Debian rather than Alpine: Temporal's native core needs glibc.
FROM node:24.11.1-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
# The SDK ships its native core for five platforms, of which this image runs one.
RUN find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
      ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM base
# The native core checks Temporal's certificate against the system's authorities, not Node's.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/workers/cli.js && ln -s /app/dist/workers/cli.js /usr/local/bin/poolwright
# By default glibc gives each of the worker's many threads memory of its own, and rarely returns it.
ENV NODE_ENV=production MALLOC_ARENA_MAX=2
USER 1000:1000
EXPOSE 8080 8081
ENTRYPOINT ["poolwright"]
CMD ["worker"]
