package githubtest

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge/github"
)

const appID, installationID = 77, 88

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// App returns the credentials of a GitHub App that is installed on the repository.
func (s *Server) App() *github.App {
	key, err := appKey()
	require.NoError(s.t, err)
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return &github.App{ID: appID, InstallationID: installationID, PrivateKey: pem.EncodeToMemory(block)}
}

// ExpireAppTokens ends every token minted so far, as an hour would.
func (s *Server) ExpireAppTokens() {
	s.do(func() { maps.DeleteFunc(s.tokens, func(_, login string) bool { return login == AppBot }) })
}

func (s *Server) mintToken(c *call) reply {
	switch {
	case !signedByApp(c.token):
		return failure(http.StatusUnauthorized, "A JSON web token could not be decoded")
	case c.number("installation_id") != installationID:
		return notFound
	}
	return created(object{"token": s.newToken("ghs_", AppBot), "expires_at": time.Now().Add(cmp.Or(s.settings.TokenLife, time.Hour))})
}

func signedByApp(jwt string) bool {
	key, err := appKey()
	dot := strings.LastIndex(jwt, ".")
	if err != nil || dot < 0 {
		return false
	}
	signature, err := base64.RawURLEncoding.DecodeString(jwt[dot+1:])
	sum := sha256.Sum256([]byte(jwt[:dot]))
	return err == nil && rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, sum[:], signature) == nil
}
