#include "bootstrap/tcp/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <cstring>
#include <system_error>

#include "base/fail.hpp"

namespace symra::detail::bootstrap {
namespace {

template <auto kFree>
struct Free {
  void operator()(auto* object) const { kFree(object); }
};

using Source = std::unique_ptr<BIO, Free<BIO_free>>;
using Certificate = std::unique_ptr<X509, Free<X509_free>>;
using RevocationList = std::unique_ptr<X509_CRL, Free<X509_CRL_free>>;
using PrivateKey = std::unique_ptr<EVP_PKEY, Free<EVP_PKEY_free>>;

std::string take_reason() {
  const unsigned long error = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason == nullptr ? "unknown reason" : reason;
}

/// One of the fields of Tls that hold PEM text or a file's name.
class Pem {
 public:
  Pem(std::string_view role, const std::string& field) {
    if (field.empty()) {
      fail(ErrorCode::invalid_setting,
           "TLS with certificates needs a CA, a certificate and a key, but the {} is missing", role);
    }
    // Text that is not even PEM may still be a key, so only what looks like a name is shown.
    const bool is_text =
        field.find("-----BEGIN") != std::string::npos || field.find('\n') != std::string::npos;
    name_ = is_text ? fmt::format("the TLS {}", role) : fmt::format("the TLS {} {}", role, field);
    source_.reset(is_text ? BIO_new_mem_buf(field.data(), static_cast<int>(field.size()))
                          : BIO_new_file(field.c_str(), "r"));
    require(source_ != nullptr, "cannot be read");
  }

  /// Calls `use` for each object of one kind. There must be at least one.
  template <class Object>
  void for_each(auto read, auto use) const {
    int count = 0;
    for (Object object; (object = Object(read(source_.get(), nullptr, nullptr, nullptr))); ++count) {
      require(use(object.get(), count) == 1, "cannot be used");
    }
    require(count > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE, "is not in PEM form");
    ERR_clear_error();
  }

  [[nodiscard]] PrivateKey read_key(const std::string& passphrase) const {
    // Given any string, OpenSSL does not prompt on the terminal.
    return PrivateKey(
        PEM_read_bio_PrivateKey(source_.get(), nullptr, nullptr, const_cast<char*>(passphrase.c_str())));
  }

  void require(bool condition, std::string_view problem) const {
    if (!condition) refuse(fmt::format("{}: {}", problem, take_reason()));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(ErrorCode::invalid_setting, "{} {}", name_, problem);
  }

 private:
  std::string name_;
  Source source_;
};

TlsContext make_context() {
  ERR_clear_error();
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) != 1) {
    fail(ErrorCode::system, "cannot set up TLS 1.3: {}", take_reason());
  }
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_clear_options(context.get(), SSL_OP_ALLOW_NO_DHE_KEX);
  // With a secret there are no authorities, so a peer that shows a certificate instead is refused.
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return context;
}

int secret_index() {
  static const int index = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return index;
}

/// OpenSSL leaves room for 256 bytes or more.
unsigned derive_key(SSL* connection, unsigned char* key) {
  const auto& secret =
      *static_cast<const std::string*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), secret_index()));
  unsigned size = 0;
  return EVP_Digest(secret.data(), secret.size(), key, &size, EVP_sha256(), nullptr) == 1 ? size : 0;
}

unsigned offer_key(SSL* connection, const char* /*hint*/, char* identity, unsigned identity_room,
                   unsigned char* key, unsigned /*key_room*/) {
  std::strncpy(identity, "symra", identity_room);
  return derive_key(connection, key);
}

unsigned expect_key(SSL* connection, const char* /*identity*/, unsigned char* key, unsigned /*key_room*/) {
  // OpenSSL takes no key from a client whose certificate is demanded. Having no certificate itself, this
  // server can finish a handshake only with the key.
  SSL_set_verify(connection, SSL_VERIFY_NONE, nullptr);
  return derive_key(connection, key);
}

void check_dates(const Pem& pem, const X509* certificate) {
  if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0) pem.refuse("has expired");
  if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0) pem.refuse("is not valid yet");
}

}  // namespace

TlsContext tls_with_secret(const std::string& secret) {
  TlsContext context = make_context();
  SSL_CTX_set_ex_data(context.get(), secret_index(), const_cast<std::string*>(&secret));
  // These callbacks' keys go with SHA-256.
  SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_psk_client_callback(context.get(), offer_key);
  SSL_CTX_set_psk_server_callback(context.get(), expect_key);
  return context;
}

TlsContext tls_with_certificates(const Tls& tls) {
  TlsContext context = make_context();
  X509_STORE* trusted = SSL_CTX_get_cert_store(context.get());
  Pem("CA", tls.ca).for_each<Certificate>(PEM_read_bio_X509, [&](X509* authority, int /*index*/) {
    return X509_STORE_add_cert(trusted, authority);
  });

  const Pem chain("certificate", tls.certificate);
  chain.for_each<Certificate>(PEM_read_bio_X509, [&](X509* certificate, int index) -> long {
    if (index > 0) return SSL_CTX_add1_chain_cert(context.get(), certificate);
    check_dates(chain, certificate);
    return SSL_CTX_use_certificate(context.get(), certificate);
  });

  const Pem key_source("key", tls.key);
  const PrivateKey key = key_source.read_key(tls.passphrase);
  key_source.require(key != nullptr, "is not a PEM key, or its passphrase is wrong or missing");
  key_source.require(
      SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1 && SSL_CTX_check_private_key(context.get()) == 1,
      "does not belong to the certificate");

  if (!tls.revocation_list.empty()) {
    Pem("revocation list", tls.revocation_list)
        .for_each<RevocationList>(PEM_read_bio_X509_CRL, [&](X509_CRL* list, int /*index*/) {
          return X509_STORE_add_crl(trusted, list);
        });
    X509_STORE_set_flags(trusted, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
  }
  return context;
}

}  // namespace symra::detail::bootstrap
