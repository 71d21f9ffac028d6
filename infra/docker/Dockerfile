# The one image behind every container of docker-compose.yml but NATS.
# Agents need git and a compiler, which the full Node image has and the slim one lacks.
FROM node:22.22.0-bookworm AS build
ARG BESTIR_COMMIT=""
WORKDIR /source
COPY . .
RUN node infra/setup.mjs --no-tests build \
 && npm pack --ignore-scripts --loglevel=error --pack-destination /tmp \
 && npm install --global --prefix /opt/bestir --ignore-scripts --no-audit --no-fund /tmp/bestir-*.tgz \
 && rm -rf node_modules

FROM node:22.22.0-bookworm
# npm packages, such as "@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3".
ARG AGENT_PACKAGES=""
RUN if [ -n "$AGENT_PACKAGES" ]; then npm install --global $AGENT_PACKAGES && npm cache clean --force; fi
COPY --from=build /opt/bestir /opt/bestir
COPY infra/docker/setup.sh infra/docker/host.sh /opt/bestir/
# They keep the mode that they have in the checkout, which a strict umask makes private.
RUN chmod a+r /opt/bestir/*.sh
# A new volume takes its owner from the folder that it is first mounted on.
RUN install -d -o node -g node /work /secrets/made /secrets/nats /secrets/centre \
      $(seq -f /secrets/host-%g 9) $(seq -f /data/nats-%g 3)
ENV PATH=/opt/bestir/bin:$PATH BESTIR_AUTOSTART=false BESTIR_MONITOR_PORT=9464
USER 1000:1000
WORKDIR /work
CMD ["bestir", "--help"]
