# The first argument is the table, and the others are the sources. See check-layers.

function complain(where, text) { print where ": " text; failed = 1 }
function folder(path) { sub("/[^/]*$", "", path); return path }
function module(path) { sub(/\.[ch]$/, "", path); return path }

# The path of the header that @file includes as @name, or <name> if it is not one of ours.
function resolve(file, name) {
    if ((folder(file) "/" name) in is_source) return folder(file) "/" name
    if (("src/" name) in is_source) return "src/" name
    if (("include/" name) in is_source) return "include/" name
    return name in is_source || name ~ /^(proto|\.\.?)\// ? name : "<" name ">"
}

# A header with I/O that @file includes, directly or through our own headers, or "".
function io_header(file,    i, found) {
    if (file in io || (file ~ /^</ && !(file in harmless))) return file
    if (file in io_through) return io_through[file]
    io_through[file] = ""
    for (i = 1; i <= count[file] && !found; i++) found = io_header(includes[file, i])
    return io_through[file] = found
}

# Marks each module that @from reaches by way of @at, within their folder.
function walk(from, at,    i, n, targets) {
    n = split(uses[at], targets)
    for (i = 1; i <= n; i++)
        if (!((from, targets[i]) in reaches)) { reaches[from, targets[i]]; walk(from, targets[i]) }
}

BEGIN { for (i = 2; i < ARGC; i++) is_source[ARGV[i]] }

# ---- The table ----

FILENAME == ARGV[1] {
    where = FILENAME ":" FNR
    has_reason = sub(/#.+/, "")
    continues = /^ /
    if (NF == 0) next
    if (!continues) { kind = $1; $1 = ""; $0 = $0 }
    if (kind == "folder" && !continues) { row = $1; $1 = ""; $0 = $0; known[row] }
    if (kind == "circle") {
        if (!has_reason) complain(where, "give the reason for this circle")
        names = ""
        for (i = 2; i <= NF; i++) names = names " " $i
        allowed[$1 ":" names] = where
        next
    }
    for (i = 1; i <= NF; i++) {
        if (kind == "folder") {
            may_include[row, $i]
            if (!(($i ~ /\.h$/ ? folder($i) : $i) in known)) complain(where, $i " has no row above")
        } else if (kind == "no-io") no_io[$i] = where
        else if (kind == "io") io[$i]
        else if (kind == "harmless") harmless["<" $i ">"]
        else complain(where, "unknown kind of row: " kind)
    }
    next
}

# ---- The sources ----

/^[ \t]*#[ \t]*include/ {
    split($0, parts, /["<>]/)
    header = resolve(FILENAME, parts[2])
    includes[FILENAME, ++count[FILENAME]] = header
    line[FILENAME, count[FILENAME]] = FILENAME ":" FNR
}

function check_file(file,    here, i, header, found) {
    here = folder(file)
    exists[here]; exists[module(file)]
    if (!(here in known) && !(here in reported)) complain(here, "this folder is not in " ARGV[1])
    reported[here]
    for (i = 1; i <= count[file]; i++) {
        header = includes[file, i]
        if ((here in no_io || module(file) in no_io) && (found = io_header(header)))
            complain(line[file, i], "this code must have no I/O, but includes " found)
        if (folder(header) == here)
            uses[module(file)] = uses[module(file)] " " module(header)
        else if (header !~ /^</ && here in known &&
                 !((here, folder(header)) in may_include || (here, header) in may_include))
            complain(line[file, i], here " may not include " header)
    }
}

# Reports the circle that @first is in, if there is one, with its members in alphabetical order.
function check_circle(first,    i, other, names, size, circle) {
    for (i = 2; i < ARGC; i++) {
        other = module(ARGV[i])
        if (other in placed || !((first, other) in reaches && (other, first) in reaches)) continue
        placed[other]
        names = names " " substr(other, length(folder(other)) + 2)
        size++
    }
    circle = folder(first) ":" names
    if (circle in allowed) delete allowed[circle]
    else if (size > 1) complain(folder(first), "these files include each other in a circle:" names)
}

END {
    for (i = 2; i < ARGC; i++) check_file(ARGV[i])
    for (i = 2; i < ARGC; i++) walk(module(ARGV[i]), module(ARGV[i]))
    for (i = 2; i < ARGC; i++) check_circle(module(ARGV[i]))
    for (circle in allowed) complain(allowed[circle], "there is no such circle")
    for (name in no_io) if (!(name in exists)) complain(no_io[name], "there is no " name)
    exit failed
}
