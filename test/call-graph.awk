# The search of check-signal-safety.sh, over objdump's listings of one object after another.
# A static function is known as "FILE:NAME", and any other by its name.

function node(symbol) {
    sub(/[-+]0x[0-9a-f]+$/, "", symbol)
    sub(/^\.text\./, "", symbol)
    return (source ":" symbol) in name_of ? source ":" symbol : symbol
}

function visit(target, caller) {
    if (!(target in reached_from)) {
        reached_from[target] = caller
        queue[queued++] = target
    }
}

function way_to(target) {
    return reached_from[target] == "" ? target : way_to(reached_from[target]) " -> " target
}

$1 == "SOURCE" { source = $2 }

/^SYMBOL TABLE/ { part = "symbols" }
/^Disassembly of/ { part = "code" }
/^RELOCATION RECORDS/ { part = $NF ~ /^\[\.(data|rodata|init_array|fini_array)/ ? "data" : "" }

part == "symbols" && / F \.text/ {
    key = $2 == "l" ? source ":" $NF : $NF
    name_of[key] = $NF
    file_of[key] = source
    if ($2 != "l" && !/ \.hidden /) {
        may_be_entered[key] = 1
    }
}

part == "code" && /^[0-9a-f]+ <.*>:$/ { current = node(substr($2, 2, length($2) - 3)) }

part == "code" && $2 !~ /^R_/ { instruction = $2 }

part == "code" && $2 ~ /^R_/ {
    if (instruction ~ /^(callq?|jmpq?|bl?)$/) {
        callees[current] = callees[current] " " node($3)
    } else {
        may_be_entered[node($3)] = 1
    }
}

part == "data" && $2 ~ /^R_/ { may_be_entered[node($3)] = 1 }

END {
    for (key in may_be_entered) {
        if (key in name_of && name_of[key] !~ not_entries && file_of[key] !~ not_entry_files) {
            visit(key, "")
        }
    }
    for (done = 0; done < queued; done++) {
        key = queue[done]
        if (!(key in name_of)) {
            if (key !~ safe) {
                print way_to(key)
                failed = 1
            }
        } else if (name_of[key] !~ not_followed) {
            count = split(callees[key], list, " ")
            for (i = 1; i <= count; i++) {
                visit(list[i], key)
            }
        }
    }

    # A listing that was not understood must not pass for a safe one.
    if (!("syscall" in reached_from)) {
        print "the call graph is empty"
        failed = 1
    }
    exit failed
}
