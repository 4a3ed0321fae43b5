/** A page imports its style sheet only so that the build bundles it. */
declare module "*.css";
