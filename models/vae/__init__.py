"""The variational autoencoders (VAEs), which turn a spectrogram into a latent."""

LATENT_SIZE = 32
