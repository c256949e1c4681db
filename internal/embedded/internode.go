package embedded

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"

	"go.temporal.io/server/common/rpc/encryption"
)

// internodeTLS closes the ports of history and matching to all but this
// process. They take no interceptor of ours, so they ask for a certificate
// whose key is only in our memory. The frontend has no TLS.
type internodeTLS struct{ config *tls.Config }

func newInternodeTLS() (internodeTLS, error) {
	const name = "ooda.internal"
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return internodeTLS{}, err
	}
	template := &x509.Certificate{ // valid whatever the clock does
		DNSNames: []string{name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return internodeTLS{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return internodeTLS{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return internodeTLS{&tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ServerName:   name,
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}}, nil
}

func (t internodeTLS) GetInternodeServerConfig() (*tls.Config, error)         { return t.config, nil }
func (t internodeTLS) GetInternodeClientConfig() (*tls.Config, error)         { return t.config, nil }
func (internodeTLS) GetFrontendServerConfig() (*tls.Config, error)            { return nil, nil }
func (internodeTLS) GetFrontendClientConfig() (*tls.Config, error)            { return nil, nil }
func (internodeTLS) GetRemoteClusterClientConfig(string) (*tls.Config, error) { return nil, nil }

func (internodeTLS) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
