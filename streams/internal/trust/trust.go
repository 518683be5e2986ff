// Package trust reads the certificates that a TLS client needs.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Config trusts the authorities in a PEM file, or the system's if the path is empty.
func Config(authorities string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities == "" {
		return config, nil
	}
	content, err := os.ReadFile(authorities)
	if err != nil {
		return nil, fmt.Errorf("%w; name a PEM file that the server can read", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no certificate; give it as PEM, which starts with -----BEGIN CERTIFICATE-----", authorities)
	}
	return config, nil
}
