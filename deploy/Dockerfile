# From the top of a checkout of Drover: docker build -f deploy/Dockerfile -t drover .
FROM node:24-bookworm-slim AS build
WORKDIR /build
COPY .npmrc package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY LICENSE tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM node:24-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git gnupg openssh-client tini \
 && rm -rf /var/lib/apt/lists/*
COPY LICENSE package.json /opt/drover/
COPY --from=build /build/dist /opt/drover/dist
RUN ln -s /opt/drover/dist/cli/main.js /usr/local/bin/drover

# The image's "node" user. ssh refuses to run under an id that has no name.
USER 1000:1000
WORKDIR /home/node
# At this address, `drover run` starts only with DROVER_API_TOKEN or --allow-anonymous.
ENV DROVER_LISTEN=0.0.0.0:4747
EXPOSE 4747
# tini reaps the ssh and git helpers that outlive a cancelled fetch.
ENTRYPOINT ["tini", "--", "drover"]
CMD ["run"]
