#!/usr/bin/env bash
# Fills the current folder with two authorities, ca and other_ca, and certificates NAME.pem with keys NAME.key.
set -euo pipefail

cat >ca.conf <<'END'
[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
default_md = default
default_crl_days = 2
policy = any
[any]
commonName = supplied
END
touch index

new_key=(-newkey ed25519 -noenc)
for authority in ca other_ca; do
  openssl req -x509 "${new_key[@]}" -subj /CN=$authority -keyout $authority.key -out $authority.pem
done

as() { openssl ca -batch -notext -config ca.conf -cert "$1.pem" -keyfile "$1.key" "${@:2}"; }

# issue NAME AUTHORITY YEAR_OF_EXPIRY
issue() {
  openssl req -new "${new_key[@]}" -subj "/CN=$1" -keyout "$1.key" -out request
  as "$2" -in request -out "$1.pem" -startdate 20200101000000Z -enddate "${3}0101000000Z"
}

issue good ca 2999
issue expired ca 2021
issue revoked ca 2999
issue foreign other_ca 2999
as ca -revoke revoked.pem
as ca -gencrl -out revocations.pem
openssl pkey -in good.key -aes128 -passout pass:sesame -out locked.key
