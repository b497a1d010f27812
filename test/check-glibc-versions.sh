#!/bin/bash
# Prints what would keep these files, of any architecture, from loading on an old glibc.
#
#   [GLIBC=2.17] check-glibc-versions.sh FILE...
set -euo pipefail

# Before 2.30 the loader looks for these only in the file that is named, and libc lacked them.
moved='dl(addr1?|close|error|info|m?open|v?sym)|pthread_(create|detach|join|once|sigmask|kill)'
moved+='|pthread_(key_.*|[gs]etspecific|rwlock_.*|spin_.*|mutex_trylock|mutexattr_.*|.*_np|attr_.etstack.*)'
moved+='|sem_.*|timer_.*|shm_.*|aio_.*|mq_.*|openpty|forkpty'

status=0
for file; do
    # The versions come first, each under its file and with the number that the symbols refer to.
    { readelf -W --version-info "$file" && readelf -W --dyn-syms "$file"; } |
        awk -v file="$file" -v oldest="${GLIBC:-2.17}" -v moved="^($moved)@" '
            function complain(text) { print file ": " text; has_failed = 1 }
            function is_too_new(version, parts) {
                return version ~ /^GLIBC_/ && (split(version, parts, ".") < 2 || parts[2] > limit[2])
            }
            BEGIN { split(oldest, limit, ".") }
            $4 == "File:" { provider = $5 }
            $2 == "Name:" {
                providers["(" $NF ")"] = provider
                if (is_too_new($3)) complain("needs " $3)
            }
            / UND / && $NF in providers {
                symbol = $(NF - 1)
                if (is_too_new(substr(symbol, index(symbol, "@") + 1))) complain("needs " symbol)
                else if (symbol ~ moved && providers[$NF] == "libc.so.6") complain("seeks " symbol " in libc")
            }
            END { exit has_failed }' || status=1
done
exit $status
