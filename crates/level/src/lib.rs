//! Reads glTF, GLB and OBJ files into Foretick's collision meshes.
