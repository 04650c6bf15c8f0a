# Engines and Python are mounted read-only at their own paths, so the image needs almost nothing.
# On the default, empty base the host's system libraries are mounted too, and no registry is needed.
ARG BASE=scratch
FROM ${BASE}
LABEL org.opencontainers.image.title="matlore sandbox"
WORKDIR /job
