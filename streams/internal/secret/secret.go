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
	"slices"
	"strings"
	"sync"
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

// A Keyring seals secrets with a node's key, and opens those under its old keys too. It is safe for concurrent use.
type Keyring struct {
	mu sync.RWMutex
	// ids starts with the present key's.
	ids     []string
	ciphers map[string]cipher.AEAD
}

// NewKeyring derives the ciphers from the keys, which are random text.
func NewKeyring(key string, old ...string) (*Keyring, error) {
	ring := &Keyring{ciphers: map[string]cipher.AEAD{}}
	for _, one := range old {
		if ring.Add(one) != nil {
			return nil, fmt.Errorf("an old key has %d characters, and every key has at least %d; separate those in DATASPONGE_OLD_KEYS by commas, or give one a line", len(one), minKeyLength)
		}
	}
	return ring, ring.Add(key)
}

// Add makes a key the present one.
func (k *Keyring) Add(key string) error {
	if len(key) < minKeyLength {
		return fmt.Errorf("the lake's key has %d characters and needs at least %d; make one with `openssl rand -hex 32`", len(key), minKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "datasponge secrets 1", 32+4)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return err
	}
	id := hex.EncodeToString(derived[32:])
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ids = append([]string{id}, slices.DeleteFunc(k.ids, func(other string) bool { return other == id })...)
	k.ciphers[id] = sealer
	return nil
}

// IDs names the keys, the present one first. An id tells nothing of its key.
func (k *Keyring) IDs() []string {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.Clone(k.ids)
}

func (k *Keyring) cipher(id string) cipher.AEAD {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.ciphers[id]
}

// Seal encrypts a password under the present key.
func (k *Keyring) Seal(password string) Secret { return k.sealUnder(k.IDs()[0], password) }

func (k *Keyring) sealUnder(id, password string) Secret {
	return Secret{Sealed: k.cipher(id).Seal(nil, nil, []byte(password), nil), KeyID: id}
}

// Reseal moves a sealed secret to the key with an id of IDs. It returns the same secret if it cannot open it.
func (k *Keyring) Reseal(s Secret, id string) Secret {
	password, err := k.Reveal(s)
	if err != nil || s.KeyID == id {
		return s
	}
	return k.sealUnder(id, password)
}

// Reveal returns the password that s holds or points at.
func (k *Keyring) Reveal(s Secret) (string, error) {
	opener := k.cipher(s.KeyID)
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
	case opener == nil:
		return "", fmt.Errorf("the password is encrypted under key %s and this server has key %s; set DATASPONGE_KEY to the first or add it to DATASPONGE_OLD_KEYS, "+
			"or give the password again, as with `datasponge source update`", s.KeyID, strings.Join(k.IDs(), " and "))
	}
	password, err := opener.Open(nil, nil, s.Sealed, nil)
	if err != nil {
		return "", errors.New("the stored password is damaged; give it again, as with `datasponge source update`")
	}
	return string(password), nil
}
