# The full image has the compiler that SQLite needs where no prebuilt binary can be downloaded.
FROM node:20-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
COPY src src
COPY console console
RUN npm ci --include=dev && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY proto proto
RUN ln -s /app/dist/cli/main.js /usr/local/bin/callsign && install -d -o node -g node /data

# callsign.yaml is read from here, and the default database is written here.
WORKDIR /data
VOLUME /data
USER node
ENV CALLSIGN_HOST=0.0.0.0
EXPOSE 30000
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:30000/health').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["callsign"]
CMD ["serve"]
