# A participant's image. Put this file beside your system's files, then:
#
#   blindrun image build docker
#   docker build -t my-system .
#   blindrun try DATASET --image my-system --command 'python3 parser.py $inputDataset $outputDir'
#
# Any Linux image with /bin/sh can be the base.
FROM blindrun-base

# A run has no network, so install everything now. For example:
# RUN apt-get update && apt-get install -y --no-install-recommends python3-sklearn

# The command starts in the last WORKDIR, as the user blindrun (65523) and never as root. It can
# change only what belongs to that user, and can read nothing under /root.
COPY --chown=65523:65523 . /blindrun/system
WORKDIR /blindrun/system
