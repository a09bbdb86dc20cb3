# The gateway. No test builds this image.
#
#   docker build --tag verimux .
#   docker run --env-file .env --env VERIMUX_DATABASE_URL=file:/data/verimux.db \
#     --volume verimux:/data --publish 127.0.0.1:8421:8421 verimux
#
# It has the configuration that "verimux init" writes. For other vendors, mount yours at /app/verimux.config.mjs.
FROM node:22-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --ignore-scripts

FROM node:22-slim
RUN install --directory --owner=node /app /data
USER node
WORKDIR /app
ENV PATH=/app/node_modules/.bin:$PATH VERIMUX_DATABASE_URL=file:/data/verimux.db
COPY --from=build /source/verimux-*.tgz verimux.tgz
# The .env of "verimux init" holds a secret, which must not be part of an image.
RUN npm install ./verimux.tgz && npm cache clean --force && verimux init && rm .env
VOLUME /data
EXPOSE 8421
HEALTHCHECK --interval=10s CMD ["node", "--eval", "fetch('http://127.0.0.1:8421/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["verimux"]
# It speaks plain HTTP: TLS is the job of a proxy.
CMD ["serve", "--host", "0.0.0.0"]
