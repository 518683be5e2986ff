package sockets

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"strings"
)

const maxPEMBytes = 4 << 20

// TLSParameters are what one kind of URL calls its files.
type TLSParameters struct{ Authorities, Certificate, Key string }

// IsPlainFile reports whether reading a path ends soon, as it would not for a pipe or a device.
func IsPlainFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= maxPEMBytes
}

// ReadAuthorities returns nil if the URL names none. Like ReadCertificate, it has one error
// whatever is wrong, so that whoever wrote the URL learns nothing of a file on the server.
func (p TLSParameters) ReadAuthorities(query url.Values) (*x509.CertPool, error) {
	if !query.Has(p.Authorities) {
		return nil, nil
	}
	path, pool := query.Get(p.Authorities), x509.NewCertPool()
	if IsPlainFile(path) {
		if content, err := os.ReadFile(path); err == nil && pool.AppendCertsFromPEM(content) {
			return pool, nil
		}
	}
	return nil, fmt.Errorf("no certificate can be read from %q; set %s to a PEM file that every Data Sponge node has", path, p.Authorities)
}

// ReadCertificate returns the client's certificate, or none if the URL names none.
func (p TLSParameters) ReadCertificate(query url.Values) ([]tls.Certificate, error) {
	if !query.Has(p.Certificate) && !query.Has(p.Key) {
		return nil, nil
	}
	if certificate, key := query.Get(p.Certificate), query.Get(p.Key); IsPlainFile(certificate) && IsPlainFile(key) {
		if pair, err := tls.LoadX509KeyPair(certificate, key); err == nil {
			return []tls.Certificate{pair}, nil
		}
	}
	return nil, p.NoCertificate()
}

// NoCertificate is the error for a client's certificate that cannot be loaded.
func (p TLSParameters) NoCertificate() error {
	return fmt.Errorf("the client certificate and its key cannot be read, or do not match; set %s and %s to PEM files that every Data Sponge node has", p.Certificate, p.Key)
}

// Cure returns the cure for a failed handshake, or else "". It goes by the text, as not every driver wraps its errors.
func (p TLSParameters) Cure(failure string) string {
	has := func(words string) bool { return strings.Contains(failure, words) }
	switch {
	case has("remote error: tls:") && has("certificate"):
		return fmt.Sprintf("set %s and %s to a client certificate that the source trusts", p.Certificate, p.Key)
	case has("x509: certificate signed by unknown authority"):
		return fmt.Sprintf("set %s to the PEM file of the authority that signed the source's certificate", p.Authorities)
	case has("x509: certificate has expired"):
		return "renew the source's certificate, or set this node's clock"
	case has("x509: certificate is valid for"), has("x509: certificate is not valid for"), has("x509: cannot validate certificate for"), has("legacy Common Name"):
		return "use a host name that the source's certificate has among its alternative names"
	case has("server refused TLS"), has("does not support TLS"):
		return "turn TLS on in the source"
	}
	return ""
}
