// Package secret keeps passwords out of stored definitions.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
)

const minKeyLength = 32

// A Secret says where a password is, or holds it encrypted. At most one way is set.
type Secret struct {
	// Env names a variable of the server's environment.
	Env string `json:"env,omitempty"`
	// File names a file on the server.
	File string `json:"file,omitempty"`
	// Sealed is the nonce and the AES-256-GCM ciphertext, under the key that KeyID names.
	Sealed []byte `json:"sealed,omitempty"`
	KeyID  string `json:"key_id,omitempty"`
}

// A Keyring seals and opens secrets with the lake's key.
type Keyring struct {
	id     string
	cipher cipher.AEAD
}

// NewKeyring derives the cipher from the lake's key, which is random text.
func NewKeyring(key string) (*Keyring, error) {
	if len(key) < minKeyLength {
		return nil, fmt.Errorf("the lake's key has %d characters and needs at least %d; make one with `openssl rand -hex 32`", len(key), minKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "datasponge secrets 1", 32+4)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Keyring{id: hex.EncodeToString(derived[32:]), cipher: sealer}, nil
}

// Seal encrypts a password.
func (k *Keyring) Seal(password string) Secret {
	return Secret{Sealed: k.cipher.Seal(nil, nil, []byte(password), nil), KeyID: k.id}
}

// Reveal returns the password that s holds or points at.
func (k *Keyring) Reveal(s Secret) (string, error) {
	switch {
	case s.Env != "":
		password, found := os.LookupEnv(s.Env)
		if !found {
			return "", fmt.Errorf("the password's variable %s is not set; set it in the server's environment", s.Env)
		}
		return password, nil
	case s.File != "":
		content, err := os.ReadFile(s.File)
		if err != nil {
			return "", fmt.Errorf("read the password's file: %w; put it where the server can read it", err)
		}
		return strings.TrimRight(string(content), "\r\n"), nil
	case s.KeyID != k.id:
		return "", fmt.Errorf("the password is encrypted under key %s and this server has key %s; "+
			"set DATASPONGE_KEY to the first, or give the password again with `datasponge source update`", s.KeyID, k.id)
	}
	password, err := k.cipher.Open(nil, nil, s.Sealed, nil)
	if err != nil {
		return "", errors.New("the stored password is damaged; give it again with `datasponge source update`")
	}
	return string(password), nil
}
