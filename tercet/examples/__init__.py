"""The bundled games. They import only `tercet`."""
