#!/bin/bash
# Stands in for gcc and its kin in an arm64 guest, where a compiler would take minutes. It leaves the
# working directory and its own command line in /out, for serve_tools of arm64-lib.sh to run outside.
set -eu
job=/out/jobs/$$
mkdir "$job"
cp -a . "$job/files"
echo "$PWD" >"$job/directory"
printf '%s\0' "EXTRA_FLAGS=$(</out/flags)" "${0##*/}" "$@" >"$job/command"
echo "$$" >>/out/jobs/queue

# A read that times out is a sleep that starts no process.
exec {never}<> <(:)
until [[ -s $job/status ]]; do
    read -r -t 0.2 -u "$never" || true
done
cp -au "$job/files/." .
echo -n "$(<"$job/output")" >&2
exit "$(<"$job/status")"
