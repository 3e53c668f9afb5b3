# Debian and not Alpine, because Python's wheels and most vendors' programs expect glibc.
FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs

FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
# Only `wakeline dev` uses the embedded Postgres, and nothing reads types or source maps at run time.
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -r node_modules/@electric-sql \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete

FROM node:24-slim
ENV NODE_ENV=production WAKELINE_HOST=0.0.0.0
# Boards need git and ssh, and compose's health checks need curl.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
# ssh refuses to run as a user who has no name, and both ssh and git look for their settings in its home.
RUN groupadd --gid 65532 wakeline \
  && useradd --uid 65532 --gid 65532 --create-home --no-log-init wakeline
WORKDIR /app
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli.js /usr/local/bin/wakeline
# The user is a number, so that Kubernetes can tell that it isn't root.
USER 65532:65532
EXPOSE 7420
# tini collects the processes that programs leave behind. With -s it does so even when it is not process 1.
ENTRYPOINT ["tini", "-s", "--", "wakeline"]
