#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "symra/options.hpp"

namespace symra::detail::bootstrap {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// TLS 1.3 in which both sides prove that they know `secret`, which must outlive the context. A fresh
/// Diffie-Hellman exchange is mixed in, so a secret that leaks later opens no recording.
TlsContext tls_with_secret(const std::string& secret);

/// TLS 1.3 in which both sides show a certificate from one of the authorities.
TlsContext tls_with_certificates(const Tls& tls);

}  // namespace symra::detail::bootstrap
