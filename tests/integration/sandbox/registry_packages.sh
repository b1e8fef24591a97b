# shellcheck shell=sh
# Fills the current folder with one small package for each client. $1 is the server's URL.
set -eu
url=$1
sum() { sha256sum "$1" | cut -d' ' -f1; }
mkdir -p work npm/@acme tarballs pypi/simple/tiny files cargo/index/ti/ny crates/tiny/1.0.0 \
    go/example.org/tiny/@v maven/acme/parent/1 gems/gems gems/info

mkdir work/package
echo '{"name": "@acme/tiny", "version": "1.0.0"}' >work/package/package.json
echo 'module.exports = 42' >work/package/index.js
tar -C work -czf tarballs/tiny-1.0.0.tgz package
cat >npm/@acme/tiny <<END
{"name": "@acme/tiny", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
 "versions": {"1.0.0": {"name": "@acme/tiny", "version": "1.0.0", "dist": {
   "tarball": "$url/tarballs/tiny-1.0.0.tgz", "shasum": "$(sha1sum tarballs/* | cut -d' ' -f1)"}}}}
END

info=work/tiny-1.0.dist-info wheel=tiny-1.0-py3-none-any.whl
mkdir $info
echo 'ANSWER = 42' >work/tiny.py
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >$info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
echo 'tiny.py,,' >$info/RECORD
python3 -m zipfile -c files/$wheel work/tiny.py $info
echo "<!DOCTYPE html><a href=\"/files/$wheel#sha256=$(sum files/$wheel)\">$wheel</a>" \
    >pypi/simple/tiny/index.html

mkdir -p work/tiny-1.0.0/src
printf '[package]\nname = "tiny"\nversion = "1.0.0"\n' >work/tiny-1.0.0/Cargo.toml
echo 'pub const ANSWER: u8 = 42;' >work/tiny-1.0.0/src/lib.rs
tar -C work -czf crates/tiny/1.0.0/download tiny-1.0.0
echo "{\"dl\": \"$url/crates\", \"auth-required\": true}" >cargo/index/config.json
echo "{\"name\": \"tiny\", \"vers\": \"1.0.0\", \"deps\": [], \"features\": {}, \"yanked\": false," \
    "\"cksum\": \"$(sum crates/tiny/1.0.0/download)\"}" >cargo/index/ti/ny/tiny

module=go/example.org/tiny/@v/v1.0.0
echo 'module example.org/tiny' | tee $module.mod >work/go.mod
echo '{"Version": "v1.0.0"}' >$module.info
python3 -c "import zipfile
with zipfile.ZipFile('$module.zip', 'w') as it: it.write('work/go.mod', 'example.org/tiny@v1.0.0/go.mod')"

echo '<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>parent</artifactId>
<version>1</version><packaging>pom</packaging></project>' >maven/acme/parent/1/parent-1.pom

echo 'Gem::Specification.new("tiny", "1.0.0") { |it| it.summary = it.author = "tiny" }' >work/tiny.gemspec
gem build --silent work/tiny.gemspec --output gems/gems/tiny-1.0.0.gem
printf -- '---\n1.0.0 |checksum:%s\n' "$(sum gems/gems/*)" >gems/info/tiny
printf -- '---\ntiny 1.0.0 %s\n' "$(md5sum gems/info/tiny | cut -d' ' -f1)" >gems/versions
