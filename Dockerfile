FROM node:24-alpine AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs

FROM node:24-alpine AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
# Only `wakeline dev` uses the embedded Postgres, and nothing reads types or source maps at run time.
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -r node_modules/@electric-sql \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete

FROM node:24-alpine
ENV NODE_ENV=production WAKELINE_HOST=0.0.0.0
# For a worker that bundles boards.
RUN apk add --no-cache git
WORKDIR /app
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli.js /usr/local/bin/wakeline
# A number, so that Kubernetes can tell that it isn't root.
USER 65532:65532
EXPOSE 7420
ENTRYPOINT ["wakeline"]
