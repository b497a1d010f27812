#!/bin/bash
# Unpacks Debian packages of any architecture into a folder, and leaves the machine's own dpkg and
# apt as they are. No maintainer script runs, so there are no alternatives and no ld.so.cache.
#
#   debs.sh ARCH DIRECTORY PACKAGE...          with their dependencies
#   debs.sh --only ARCH DIRECTORY PACKAGE...   without
#   debs.sh --kernel ARCH                      print the name of the current kernel's package
set -euo pipefail
# shellcheck source=test/platforms/lib.sh
source "$(dirname "$0")/lib.sh"

mode=
if [[ $1 == --* ]]; then
    mode=$1
    shift
fi
arch=$1
state=$cache/apt-$arch
export APT_CONFIG=$state/apt.conf

configure_apt() {
    mkdir -p "$state"/{lists,archives}/partial "$state/none"
    : >"$state/status"

    # shellcheck disable=SC2016 # apt expands these
    env -u APT_CONFIG apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' \
        'Origin: Debian' 'Identifier: Packages' | sort -u |
        sed 's|^|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' >"$state/sources.list"
    if [[ ! -s $state/sources.list ]]; then
        echo "This machine knows no Debian mirror. Run apt-get update." >&2
        exit 1
    fi
    cat >"$APT_CONFIG" <<END
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
Dir::State "$state";
Dir::State::status "$state/status";
Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/none";
END
    # The hooks of the machine's apt would act on the machine.
    printf '#clear APT::Update::%s;\n' Post-Invoke Post-Invoke-Success >"$state/no-hooks.conf"
    apt-get -c "$state/no-hooks.conf" -qq update --error-on=any >&2
    touch "$state/ready"
}

[[ -e $state/ready ]] || configure_apt
if [[ $mode == --kernel ]]; then
    apt-cache depends "linux-image-$arch" | awk '$1 == "Depends:" { print $2 }'
    exit
fi

mkdir -p "$2"/usr/{bin,sbin,lib}
target=$(realpath "$2")
shift 2
for top in bin sbin lib; do
    ln -sfn "usr/$top" "$target/$top"
done

downloads=$(mktemp -d "$state/debs.XXXXXX")
trap 'rm -rf "$downloads"' EXIT
if [[ $mode == --only ]]; then
    (cd "$downloads" && apt-get -qq download "$@")
else
    mkdir "$downloads/partial"
    apt-get -qq -y -o Dir::Cache::archives="$downloads" install --download-only "$@"
fi >&2
for package in "$downloads"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" |
        tar -x -C "$target" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}
done

# A cross linker would follow absolute links out of the folder.
find "$target/usr/lib" -type l -lname '/*' -printf '%p %l\n' | while read -r link destination; do
    ln -sfn "$(realpath -ms --relative-to="$(dirname "$link")" "$target$destination")" "$link"
done
