#!/bin/sh
# Plays the part of a web server.
if [ -z "$DATABASE_URL" ]; then
  echo "shop $RELEASE cannot start: DATABASE_URL is not set" >&2
  exit 1
fi

case "$CURRENCY" in
  EUR | USD) ;;
  *)
    echo "shop $RELEASE cannot start: it does not know the currency" >&2
    exit 1
    ;;
esac

echo "shop $RELEASE is open"
trap 'exit 0' INT TERM
while :; do sleep 1; done
